// Properties of the account of time, over timelines that are drawn from a seed.
#include <numeric>
#include <random>

#include "collector/analysis/process_analysis.h"
#include "collector/report/json_report.h"
#include "tests/unit/catch.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

// A loop with a sleep planted in some of its steps.
struct Program {
  int steps = 400;
  int launches;
  Nanos kernel;
  Nanos dispatch;
  int launches_per_wait;
  bool sleeps_between;
  int period;  // 0 for random steps
  Nanos sleep;
  double random_share = 0.03;
  bool light = false;
  unsigned seed;

  explicit Program(unsigned given) : seed(given) {
    std::mt19937 random(given);
    const auto between = [&](int low, int high) {
      return low + static_cast<int>(random() % (high - low + 1));
    };
    launches = between(2, 24);
    kernel = us(between(2, 60));
    dispatch = us(between(1, 40));
    launches_per_wait = between(1, 2) == 1 ? launches : between(1, launches);
    sleeps_between = between(1, 2) == 1;
    period = between(1, 3) == 1 ? 0 : between(9, 40);
    sleep = ms(between(6, 60));
  }

  Script script() const {
    std::mt19937 jitter(seed);
    std::mt19937 chance(seed + 1);
    Script script;
    script.light = light;
    const StackId line = script.place(42, {});
    for (int step = 1; step <= steps; ++step) {
      const double drawn = std::uniform_real_distribution()(chance);
      const bool sleeps = step > 10 && (period != 0 ? step % period == 0 : drawn < random_share);
      for (int launch = 0; launch < launches; ++launch) {
        if (sleeps && launch == (sleeps_between ? 0 : launches - 1)) script.sleep(sleep, line);
        script.pass(dispatch + static_cast<Nanos>(jitter() % 2000));
        script.launch("kernel" + std::to_string(launch), kernel + static_cast<Nanos>(jitter() % 1000));
        if ((launch + 1) % launches_per_wait == 0 || launch + 1 == launches) script.sync();
      }
    }
    script.watch();
    return script;
  }
};

std::optional<Finding> sleep_in(const Report& report) {
  const auto found = std::ranges::find_if(
      report.findings, [](const Finding& one) { return one.site && one.site->line == 42; });
  return found != report.findings.end() ? std::optional(*found) : std::nullopt;
}

// All of the report that does not depend on where the clock started, or on how things are numbered.
std::string verdict_of(const Report& report) {
  const ProcessSummary& process = report.processes.at(0);
  const StepSummary& steps = process.steps.value();
  std::string text;
  for (const Nanos figure :
       {static_cast<Nanos>(steps.count), steps.total, steps.worst, steps.idle, process.time.steps})
    text += std::to_string(figure) + " ";
  for (const Finding& finding : report.findings) {
    const auto* spike = std::get_if<Spike>(&finding.detail);
    text += "| " + std::string(traits_of(finding.leading_cause()).name) + " " +
            std::to_string(finding.count) + " " + std::to_string(finding.lost) +
            (finding.severity == Severity::Info ? " info" : " warning") +
            (spike != nullptr && spike->period ? " periodic " : " ");
  }
  return text;
}

void check_sums(const Report& report) {
  for (const ProcessSummary& process : report.processes) {
    const WallTime& time = process.time;
    CHECK(time.total() == process.last_at - process.first_at);
    CHECK(std::min({time.startup, time.steps, time.idle, time.hung, time.shutdown}) >= 0);
    if (!process.steps) continue;
    const StepSummary& steps = *process.steps;
    CHECK(std::ranges::min(steps.budget) >= 0);
    CHECK(static_cast<double>(std::reduce(steps.budget.begin(), steps.budget.end())) ==
          steps.histogram.total);
    CHECK(steps.total + steps.idle == steps.span);
  }
}

TEST_CASE("the parts sum to the wall time and the budget to the step, wherever the trace is cut off") {
  const unsigned seed = GENERATE(range(0U, 20U));
  Program program(seed);
  program.light = seed % 2 == 1;
  Script script = program.script();
  check_sums(script.analyse());
  script.events.calls.resize(script.events.calls.size() * (seed + 1) / 23);
  check_sums(script.analyse());
}

TEST_CASE("a planted sleep is one warning with its whole cost, in true steps") {
  const Program program(GENERATE(range(0U, 30U)));
  const Script script = program.script();
  const Report report = script.analyse();
  const auto sleeps =
      std::ranges::count(script.events.host_samples, HostSampleKind::Blocked, &HostSample::kind);
  CHECK(report.processes[0].steps.value().count == Approx(program.steps).margin(1));
  REQUIRE(warnings(report).size() == 1);
  const Finding finding = sleep_in(report).value();
  CHECK(finding.count == static_cast<uint64_t>(sleeps));
  // Queued work hides a little of each.
  CHECK(in_ms(finding.lost) / static_cast<double>(sleeps) ==
        Approx(in_ms(program.sleep)).margin(in_ms(program.launches * program.kernel) + 0.1));
  const std::optional<Period> period = std::get<Spike>(finding.detail).period;
  CHECK(period.value_or(Period{}).steps.value_or(0) == program.period);
}

TEST_CASE("a stall that grows longer or more frequent never costs less, until it is in most steps") {
  Program program(GENERATE(range(0U, 10U)));
  const bool grows_longer = GENERATE(true, false);
  Nanos lost = 0;
  Severity severity = Severity::Info;
  for (const auto& [sleep_ms, period] : {std::pair(2, 128), {4, 64}, {8, 16}, {30, 8}, {300, 4}, {3000, 2}}) {
    if (grows_longer) {
      program.sleep = ms(sleep_ms);
    } else {
      program.period = period;
    }
    const Finding finding = sleep_in(program.script().analyse()).value();
    CHECK(finding.lost >= lost);
    CHECK(finding.severity >= severity);
    lost = finding.lost;
    severity = finding.severity;
  }
  CHECK(severity == Severity::Warning);
}

TEST_CASE("a stall in most steps shows in the budget or the idle share, and in the throughput") {
  Program program(GENERATE(range(0U, 10U)));
  program.period = 0;
  program.random_share = GENERATE(0.7, 1.0);
  const StepSummary steps = program.script().analyse().processes.at(0).steps.value();
  const Nanos asleep = steps.idle + steps.budget[static_cast<size_t>(Category::Blocked)];
  const double each_ms =
      0.85 * program.random_share * in_ms(program.sleep - program.launches * program.kernel);
  CHECK(in_ms(asleep) / program.steps > each_ms);
  CHECK(steps.per_second() < 1000 / each_ms);
}

TEST_CASE(
    "the verdict does not depend on the clock's origin, on numbers, on an idle helper or on the blocks") {
  const Program program(GENERATE(range(0U, 10U)));
  Script script = program.script();
  const std::string verdict = verdict_of(script.analyse());
  Batch& events = script.events;
  SECTION("all times are shifted") {
    const auto shift = [](auto& all) {
      for (auto& one : all) {
        one.start += 7'654'321'987;
        one.end += 7'654'321'987;
      }
    };
    shift(events.calls);
    shift(events.device_ops);
    shift(events.host_samples);
  }
  SECTION("threads and streams are renumbered") {
    for (Call& call : events.calls) call.thread = 90'017;
    for (HostSample& host_sample : events.host_samples) host_sample.thread = 90'017;
    for (DeviceOp& op : events.device_ops) op.stream = 23;
  }
  SECTION("a helper polls now and then") {
    const Nanos end = script.now;
    script.thread = 2;
    for (script.now = kSecond + ms(3); script.now < end; script.pass(ms(7)))
      script.call("cuEventQuery", CallKind::Poll, us(2));
  }
  SECTION("the blocks are cut elsewhere") { script.block = GENERATE(us(300), ms(17), ms(900)); }
  CHECK(verdict_of(script.analyse()) == verdict);
}

TEST_CASE("reports in mid-run leave the last one as it is when replayed") {
  Program program(GENERATE(range(0U, 4U)));
  program.steps = 1000;
  program.period = 10;
  program.sleep = ms(60);
  const Script script = program.script();
  Analysis live;
  size_t found = 0;
  size_t batches = 0;
  script.for_each_batch(ms(300), [&](Batch batch) {
    live.consume(std::move(batch));
    if (++batches % 4 == 0) found += live.findings_so_far(1).size();
  });
  CHECK(found > 0);
  CHECK(json_report(live.finish()) == json_report(script.whole_report()));
}

TEST_CASE("without device times, a slow step is still found") {
  Program program(GENERATE(range(0U, 20U)));
  const Report full = program.script().analyse();
  program.light = true;
  const Report light = program.script().analyse();
  CHECK(light.processes[0].steps.value().worst == full.processes[0].steps.value().worst);
  CHECK(sleep_in(light).value().severity == Severity::Warning);
  CHECK(sleep_in(light).value().count == sleep_in(full).value().count);
  CHECK(in_ms(sleep_in(light).value().lost) == Approx(in_ms(sleep_in(full).value().lost)).epsilon(0.1));
}

TEST_CASE("stalls at random get no period, however dense") {
  Program program(GENERATE(range(0U, 10U)));
  program.period = 0;
  program.random_share = GENERATE(0.02, 0.1, 0.25, 0.4);
  program.steps = 1000;
  program.launches = program.launches_per_wait = 2;
  const Period period =
      std::get<Spike>(sleep_in(program.script().analyse()).value().detail).period.value_or(Period{});
  CAPTURE(program.seed, program.random_share, program.sleep);
  CHECK(period.time.value_or(0) == 0);
  CHECK(period.steps.value_or(0) == 0);
}

TEST_CASE("with no evidence, as in an import, a period is found beside unrelated stalls of the same size") {
  std::mt19937 random(GENERATE(range(0U, 10U)));
  const bool between = GENERATE(true, false);
  const int period = 30 + static_cast<int>(random() % 50);
  std::set<int> unrelated;
  while (unrelated.size() < 5) unrelated.insert(20 + static_cast<int>(random() % (20 * period - 20)));
  Script script;
  for (int step = 1; step <= 20 * period; ++step) {
    const Nanos stall = step % period == 0 || unrelated.contains(step) ? ms(12) : 0;
    script.pass(between ? stall : 0);
    script.launch("a", us(200) + static_cast<Nanos>(random() % 40'000));
    script.pass(between ? 0 : stall);
    script.launch("b", us(2));
    script.sync();
  }
  const Finding finding = warnings(script.analyse()).at(0);
  CHECK(std::get<Spike>(finding.detail).period.value().steps == period);
  CHECK(finding.count == Approx(21).margin(1));
}

bool warns(const Script& script) {
  return std::ranges::any_of(script.analyse().findings,
                             [](const Finding& one) { return one.severity != Severity::Info; });
}

TEST_CASE("an unexplained stall stays a warning when it lasts for many steps") {
  const int lasts = GENERATE(20, 100);
  Script script;
  for (int step = 0; step < 1000; ++step) {
    script.launch("a", ms(1));
    if (step >= 500 && step < 500 + lasts) script.pass(ms(200));
    script.sync();
  }
  CHECK(warns(script));
}

TEST_CASE("two long pauses in a busy loop are stalls, however long") {
  const Nanos pause = GENERATE(ms(300), ms(10'000));
  Script script;
  for (int step = 0; step < 1000; ++step) {
    if (step == 300 || step == 730) script.pass(pause);
    script.step(ms(1));
  }
  CHECK(warns(script));
}

TEST_CASE("a burst of stalls is found among steps of very many segments") {
  Script script;
  for (int step = 0; step < 80; ++step) {
    for (int launch = 0; launch < 1200; ++launch) {
      script.pass(launch == 600 && step >= 40 && step < 50 ? ms(2000) : us(250));
      script.launch("kernel" + std::to_string(launch), us(5));
    }
    script.sync();
  }
  CHECK(warns(script));
}

TEST_CASE("a step that is open at a kill is hung time, and a wait for a request then is idle") {
  const bool awaits_request = GENERATE(true, false);
  Script script;
  for (int step = 0; step < 100; ++step) script.step();
  const Nanos last_work = script.now;
  script.wait_for(ms(5000), awaits_request ? Wait::Input : Wait::Lock,
                  awaits_request ? WaitTarget::Socket : WaitTarget::Lock);
  script.watch();
  script.events.info = ProcessInfo{.exec_at = ms(400), .ended_at = script.now};
  script.end = ProcessState::Vanished;
  const WallTime time = script.analyse().processes.at(0).time;
  CHECK(time.total() == script.now - ms(400));
  CHECK((awaits_request ? time.idle : time.hung) == script.now - last_work);
  CHECK((awaits_request ? time.hung : time.idle) == 0);
}

TEST_CASE("calls are judged however many kinds came before them", "[long]") {
  Script script;
  for (int kernel = 0; kernel < 110'000; ++kernel) script.launch("once" + std::to_string(kernel), us(1));
  script.sync();
  for (int step = 1; step <= 1000; ++step) {
    script.launch("late", us(20), step % 100 == 0 ? ms(9) : us(5));
    script.sync();
  }
  script.block = 10 * kSecond;
  CHECK(in_ms(only_warning(script).lost) == Approx(90).epsilon(0.01));
}

TEST_CASE("one launch with no correlation id leaves the device times of all others") {
  Script script;
  for (int step = 1; step <= 1000; ++step) {
    if (step == 300) script.launch("a", us(20)).correlation = 0;
    if (step % 100 == 50) script.hold_device(ms(20));
    script.step();
  }
  const Finding finding = only_warning(script);
  CHECK(finding.leading_cause() == Cause::DeviceSlow);
  CHECK(finding.count == 10);
  CHECK(script.analyse().processes[0].steps.value().gpu_busy);
}

}  // namespace
}  // namespace coldtrace
