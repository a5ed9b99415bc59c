// Constructed traces, for what no one machine can stage, and for evidence that must not mislead.
#include <functional>
#include <random>

#include "collector/analysis/job/ranks.h"
#include "collector/report/advice/advice.h"
#include "collector/report/coverage.h"
#include "tests/unit/catch.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

const Spike& spike_of(const Finding& finding) { return std::get<Spike>(finding.detail); }

// `trouble` runs inside every 300th step, after its work has finished.
Script loop_with(const std::function<void(Script&)>& trouble, bool with_switches = true) {
  Script script;
  for (int step = 1; step <= 6010; ++step) {
    script.launch("a", us(2));
    script.pass(us(10));
    if (step % 300 == 0) trouble(script);
    script.sync();
  }
  script.watch(with_switches);
  return script;
}

void tell_gpu(Script& script, int64_t processes, int64_t clock_mhz) {
  script.read(script.now, script.now, host_sample::GpuState{0, processes, clock_mhz, 1980});
}

TEST_CASE("each lost millisecond of a stall goes to one cause") {
  const Finding finding = only_warning(loop_with([](Script& script) {
    script.pass(ms(2));
    script.be_absent(ms(6), host_sample::Preempted{3});
    script.be_absent(ms(1), host_sample::Blocked{});
  }));
  REQUIRE(finding.causes.size() == 3);
  const std::array<std::pair<Cause, double>, 3> expected = {
      {{Cause::Preempted, 6}, {Cause::HostBusy, 2}, {Cause::HostBlocked, 1}}};
  for (size_t index = 0; index < expected.size(); ++index) {
    CHECK(finding.causes[index].cause == expected[index].first);
    CHECK(in_ms(finding.causes[index].time) == Approx(20 * expected[index].second).epsilon(0.01));
    CHECK(finding.causes[index].measured);
  }
  CHECK(spike_of(finding).evidence.observed.cpu == 3);
  CHECK(spike_of(finding).period.value().steps == 300);
}

TEST_CASE("stalls whose samples show a line but no wait join like ones that are seen to wait for a child") {
  int count = 0;
  const Finding finding = only_warning(loop_with([&](Script& script) {
    if (++count % 3 != 0)
      return script.wait_for(ms(45), Wait::Child, WaitTarget::Child, script.place(17, {}));
    script.wait_for(ms(45), Wait::Unknown, WaitTarget::Unknown, script.place(7, {}));
  }));
  CHECK(finding.leading_cause() == Cause::ChildProcess);
  CHECK(finding.count == 20);
}

TEST_CASE("major faults near a sleep explain it, unless the thread was seen waiting for something else") {
  const Wait wait = GENERATE(Wait::None, Wait::Disk, Wait::Timer, Wait::Input);
  const Finding finding = only_warning(loop_with([&](Script& script) {
    script.read(script.now + ms(5), script.now + ms(5),
                host_sample::StackSample{0, static_cast<int64_t>(wait)});
    script.read(script.now + ms(11), script.now + ms(16), host_sample::Faults{.major = 6});
    script.be_absent(ms(13), host_sample::Blocked{});
  }));
  const bool was_fault = wait == Wait::None || wait == Wait::Disk;
  CHECK(finding.leading_cause() == (was_fault ? Cause::PageFaults : Cause::HostBlocked));
}

TEST_CASE("page faults are placed where the thread ran, whether or not it also slept") {
  const Nanos sleep = GENERATE(0, ms(4));
  const Finding finding = only_warning(loop_with([&](Script& script) {
    const auto seen_at = [&](uint32_t line, Wait wait) {
      script.read(script.now + ms(1), script.now + ms(1),
                  host_sample::StackSample{script.place(line, {}), static_cast<int64_t>(wait)});
    };
    seen_at(17, Wait::None);
    script.read(script.now, script.now + ms(12), host_sample::Faults{.minor = 12000, .cost = us(1)});
    script.pass(ms(12));
    if (sleep == 0) return;
    seen_at(18, Wait::Timer);
    script.be_absent(sleep, host_sample::Blocked{});
  }));
  CHECK(finding.leading_cause() == Cause::PageFaults);
  CHECK(spike_of(finding).evidence.where.value_or(Site{}).line == 17);
}

TEST_CASE("counters alone give an inferred cause, or none where they allow several") {
  const auto [absent_ms, delay_ms, sleeps, cause] =
      GENERATE(std::tuple(5, 5, 0, Cause::Preempted), std::tuple(5, 0, 1, Cause::HostBlocked),
               std::tuple(0, 0, 0, Cause::HostBusy), std::tuple(5, 0, 0, Cause::Interrupts),
               std::tuple(5, 0, 300, Cause::Unknown));
  const host_sample::Usage usage{absent_ms * 1000L, 0, sleeps, delay_ms > 0 ? 1 : 0};
  const host_sample::RunDelay delay{ms(delay_ms)};
  const Finding finding = only_warning(loop_with(
      [&](Script& script) {
        script.read(script.now - ms(5), script.now + ms(5.01), usage);
        script.read(script.now + ms(2), script.now + ms(7), delay);
        script.pass(ms(5));
      },
      false));
  CHECK(finding.leading_cause() == cause);
  CHECK_FALSE(finding.causes[0].measured);
}

TEST_CASE(
    "a thread that a preemptor overtakes as it wakes was preempted, even if the preemptor comes again") {
  const Finding finding = only_warning(loop_with([](Script& script) {
    script.read(script.now + ms(3.9), script.now + ms(9), host_sample::RunDelay{ms(3.95)});
    script.be_absent(ms(4), host_sample::Blocked{});
    for (int step = 0; step < 100; ++step) script.step();
    script.be_absent(ms(4), host_sample::Preempted{3});
  }));
  REQUIRE(finding.leading_cause() == Cause::Preempted);
  CHECK(in_ms(finding.causes[0].time) == Approx(20 * 7.95).epsilon(0.01));
}

TEST_CASE("a launch that a quota holds up after a pause is no slow wake-up, even if it slept") {
  const bool slept = GENERATE(false, true);
  const Finding finding = only_warning(loop_with([&](Script& script) {
    script.be_absent(us(300), host_sample::Blocked{});
    const Call launch = script.launch("a", us(20), ms(60));
    slept ? script.read(launch.start, launch.end, host_sample::Blocked{})
          : script.read(launch.start, launch.end, host_sample::Preempted{3});
    script.read(launch.start, launch.end, host_sample::Throttled{ms(60), ms(40), ms(100), 2});
  }));
  CHECK(finding.leading_cause() == Cause::CpuQuota);
}

TEST_CASE("a thread that nobody watched is not taken to have been running") {
  Script script = loop_with([](Script& loop) { loop.pass(ms(5)); });
  script.events.host_samples.clear();
  CHECK(only_warning(script).leading_cause() == Cause::Unknown);
}

TEST_CASE("stolen time and a storm of interrupts are not the thread's own work") {
  const bool stolen = GENERATE(true, false);
  const Script script = loop_with([&](Script& loop) {
    loop.read(loop.now - ms(5), loop.now + ms(5.01), host_sample::Usage{stolen ? 5000 : 0});
    if (!stolen) loop.read(loop.now, loop.now + ms(5), host_sample::CpuLoad{0, 0, ms(30), 50'000, 100});
    loop.pass(ms(5));
  });
  CHECK(only_warning(script).leading_cause() == Cause::Interrupts);
}

TEST_CASE("being preempted by the collector is the tracer's cost") {
  const Report report = loop_with([](Script& script) {
                          script.read(script.now, script.now + ms(5),
                                      host_sample::Preemptor{.pid = 7, .measured = 1, .is_tracer = 1});
                          script.be_absent(ms(5), host_sample::Preempted{});
                        }).analyse();
  CHECK(warnings(report).empty());
  CHECK(report.findings.at(0).causes[0].cause == Cause::Tracer);
}

TEST_CASE("a slow call during a question to NVML is the tracer's cost") {
  const bool asked = GENERATE(true, false);
  Script script;
  for (int step = 1; step <= 3000; ++step) {
    if (step % 300 == 0 && asked) script.read(script.now, script.now + ms(3), host_sample::GpuQuery{});
    script.launch("a", us(2), step % 300 == 0 ? ms(3) : us(5));
    script.sync();
  }
  script.watch();
  CHECK(script.analyse().findings.at(0).causes[0].cause == (asked ? Cause::Tracer : Cause::SlowCall));
}

TEST_CASE("trains with different causes, places or periods are separate findings") {
  Script script;
  Nanos next = script.now + ms(70);
  for (int step = 1; step <= 30000; ++step) {
    script.launch("a", us(2));
    script.pass(us(10));
    if (script.now >= next) {
      script.be_absent(ms(3), host_sample::Preempted{});
      next += ms(70);
    }
    if (step % 1500 == 0) {
      const bool second = step % 3000 == 0;
      script.sleep(second ? ms(9) : ms(2), script.place(second ? 2 : 1, {}));
    }
    script.sync();
  }
  script.watch();
  const std::vector<Finding> found = warnings(script.analyse());
  REQUIRE(found.size() == 3);
  for (const Finding& finding : found) {
    const Period period = spike_of(finding).period.value();
    if (finding.leading_cause() == Cause::Preempted) {
      CHECK(in_ms(period.time.value()) == Approx(70).epsilon(0.02));
    } else {
      CHECK(period.steps == 3000);
    }
  }
}

TEST_CASE("a thread that spins while the GPU is late is not busy") {
  const int64_t processes = GENERATE(1, 2);
  Script script;
  for (int step = 1; step <= 3000; ++step) {
    const Nanos late = step % 300 == 0 ? ms(4) : 0;
    script.hold_device(late);
    script.launch("a", us(10));
    script.pass(late + us(20));
    tell_gpu(script, processes, 1980);
  }
  script.watch();
  CHECK(only_warning(script).leading_cause() == (processes > 1 ? Cause::GpuShared : Cause::DeviceSlow));
}

TEST_CASE("a gap that few steps have is all excess, though it is always equally long") {
  const Finding finding = only_warning(loop_with([](Script& script) {
    script.copy(us(2));
    script.be_absent(ms(5), host_sample::Blocked{});
  }));
  CHECK(finding.leading_cause() == Cause::HostBlocked);
  CHECK(finding.count == 20);
}

TEST_CASE("between steps, work and the disk are stalls, and random waits for requests are not") {
  const Wait wait = GENERATE(Wait::None, Wait::Disk, Wait::Input);
  std::mt19937 random(1);
  Script script;
  for (int step = 1; step <= 6000; ++step) {
    script.step(us(300));
    if (step % 150 != 0) continue;
    const Nanos pause = ms(1 + std::exponential_distribution(1 / 30.0)(random));
    wait == Wait::None
        ? script.pass(pause)
        : script.wait_for(pause, wait, wait == Wait::Disk ? WaitTarget::Disk : WaitTarget::Socket);
  }
  script.watch();
  CHECK(warnings(script.analyse()).empty() == (wait == Wait::Input));
}

TEST_CASE("S11: one rank pauses, and the others wait for it in their collectives") {
  Analysis analysis;
  for (const uint32_t rank : {0, 1, 2}) {
    Script script;
    script.events.process = rank + 1;
    script.events.info = ProcessInfo{.pid = 100 + rank, .facts = {{"RANK", std::to_string(rank)}}};
    for (int step = 1; step <= 1000; ++step) {
      const Nanos pause = step == 200 || step == 450 || step == 830 ? ms(40) : 0;
      script.launch("matmul", us(3));
      script.pass(us(10));
      if (rank == 1) script.be_absent(pause, host_sample::Blocked{});
      script.launch("ncclDevKernel_AllReduce_Sum_f32_RING_LL", us(100) + (rank == 1 ? 0 : pause)).scalars =
          step;
      script.sync();
    }
    script.watch();
    script.feed(analysis);
  }
  Report report = analysis.finish();
  std::erase_if(report.findings, is_bottleneck);
  REQUIRE(report.findings.size() == 3);
  for (const Finding& finding : report.findings) {
    const bool late = report.processes[finding.process].info.pid == 101;
    CHECK(finding.leading_cause() == (late ? Cause::HostBlocked : Cause::PeerWait));
    CHECK(finding.severity == (late ? Severity::Warning : Severity::Info));
    CHECK(in_ms(finding.lost) == Approx(120).epsilon(0.01));
    CHECK((late ? spike_of(finding).peers_held == 2 : spike_of(finding).late_peer.value().rank == 1U));
  }
}

TEST_CASE("the seconds kept around a finding are no rank of their own") {
  Analysis analysis;
  for (const uint32_t id : {0, 1, 2}) {
    Script script;
    script.events.process = id + 1;
    script.events.info = ProcessInfo{.pid = 100 + id % 2};
    if (id == 2) script.events.info->facts["saved-for"] = "a spike";
    for (int step = 1; step <= 1000; ++step) {
      if (step == 500 && id != 2) script.be_absent(ms(40), host_sample::Blocked{});
      script.step(us(20));
    }
    script.watch();
    script.feed(analysis);
  }
  Report report = analysis.finish();
  std::erase_if(report.findings, is_bottleneck);
  REQUIRE(report.findings.size() == 2);
  aggregate_ranks(report);
  CHECK(report.findings.size() == 1);
  for (ProcessSummary& process : report.processes) process.dropped = 7;
  CHECK(coverage_of(report).dropped == 14);
}

TEST_CASE("W2: a kernel that runs three times longer after more than a second idle") {
  const bool clocks_known = GENERATE(true, false);
  Script script;
  for (int round = 0; round < 4; ++round) {
    for (const double pause_ms : {1, 30, 300, 1200, 5000}) {
      for (int step = 0; step < 30; ++step) script.step(ms(1));
      tell_gpu(script, 1, 1980);
      script.await_request(ms(pause_ms));
      if (clocks_known && pause_ms > 1000) tell_gpu(script, 1, 345);
      script.step(pause_ms > 1000 ? ms(3) : ms(1));
    }
  }
  script.watch();
  const Finding finding = only_warning(script);
  const auto& wake = std::get<IdleWake>(finding.detail);
  CHECK(wake.on_device);
  CHECK(in_ms(wake.threshold) == Approx(1200).epsilon(0.01));
  CHECK(finding.leading_cause() == (clocks_known ? Cause::GpuClocks : Cause::DeviceSlow));
  CHECK(in_ms(finding.lost) == Approx(8 * 2).epsilon(0.02));
  CHECK(std::ranges::none_of(script.analyse().findings, [](const Finding& one) {
    return one.has(Cause::DeviceSlow) && one.detail.index() == 1;
  }));
}

TEST_CASE("a lasting shift is one finding, with its start, but more work and slow drift are none") {
  enum Change { kThrottled, kBiggerBatch, kDrift };
  const Change change = GENERATE(kThrottled, kBiggerBatch, kDrift);
  Script script;
  Nanos began = 0;
  for (int step = 0; step < 12000; ++step) {
    const bool later = step >= 6000;
    if (step == 6000) began = script.now;
    const Nanos time = change == kDrift ? us(500 + step / 4.0) : later ? ms(1.5) : ms(0.5);
    script.launch("a", time).shape.grid[0] = change == kBiggerBatch && later ? 3 : 1;
    script.sync();
    if (step % 1000 == 0) tell_gpu(script, 1, change == kThrottled && later ? 660 : 1980);
  }
  const Report report = script.analyse();
  REQUIRE(report.findings.size() == (change == kThrottled ? 1 : 0));
  if (change != kThrottled) return;
  const Finding& finding = report.findings[0];
  CHECK(finding.leading_cause() == Cause::GpuClocks);
  CHECK(in_ms(finding.first_at - began) == Approx(0).margin(2));
  CHECK(in_ms(finding.lost) == Approx(6000).epsilon(0.01));
  CHECK(spike_of(finding).shift.value().to_the_end);
}

TEST_CASE("a shift is held against the long run before it, not against its own first signs") {
  Script script;
  for (int step = 0; step < 4000; ++step) {
    script.launch("a", step < 2900 ? ms(0.5) : step < 3000 ? ms(0.65) : ms(2));
    script.sync();
    if (step % 500 == 0) tell_gpu(script, 1, step >= 3000 ? 660 : 1980);
  }
  CHECK(in_ms(only_warning(script).typical.value()) == Approx(0.51).epsilon(0.02));
}

TEST_CASE("waits for a DataLoader are the usual cost of input if they keep recurring, and otherwise stalls") {
  const int period = GENERATE(2, 6, 60);
  Script script;
  std::mt19937 random(1);
  const StackId waiting = script.place(14, {"queue.py", "torch/utils/data/dataloader.py"});
  Nanos waited = 0;
  for (int step = 1; step <= 600; ++step) {
    const Nanos wait = step % period == 0 ? ms(20 + static_cast<double>(random() % 200)) : 0;
    if (wait > 0) script.wait_for(wait, Wait::Input, WaitTarget::Pipe, waiting);
    waited += step > 2 ? wait : 0;
    script.step(ms(10));
  }
  script.watch();
  const Report report = script.analyse();
  const StepSummary& steps = report.processes[0].steps.value();
  CHECK(steps.idle == 0);
  CHECK(in_ms(steps.budget[static_cast<size_t>(Category::Input)]) == Approx(in_ms(waited)).epsilon(0.001));
  const std::vector<Finding> found = warnings(report);
  REQUIRE(found.size() == (period == 60 ? 1 : 0));
  if (found.empty()) return;
  CHECK(in_ms(found[0].lost) == Approx(in_ms(waited)).epsilon(0.01));
  CHECK(remedy_for(found[0], report.processes[0]).find("num_workers") != std::string::npos);
}

TEST_CASE("a DataLoader that forks its workers is a wait for input, though the thread never sleeps") {
  Script script;
  const StackId forking = script.place(14, {"multiprocessing/process.py", "torch/utils/data/dataloader.py"});
  for (int step = 1; step <= 400; ++step) {
    if (step % 100 == 0) {
      script.read(script.now + ms(40), script.now + ms(40), host_sample::StackSample{forking});
      script.now += ms(80);
    }
    script.step(ms(10));
  }
  script.watch();
  const Report report = script.analyse();
  const std::vector<Finding> found = warnings(report);
  REQUIRE(found.size() == 1);
  CHECK(fixes_for(found[0], report.processes[0]).front().kind->id == "persistent-workers");
}

TEST_CASE("delays that a slow collector read all at once are not blamed on one sleep") {
  const auto [read_until, cause] =
      GENERATE(std::pair(ms(32), Cause::Preempted), std::pair(ms(60), Cause::HostBlocked));
  Script script;
  for (int step = 1; step <= 20000; ++step) {
    script.step();
    if (step % 2000 != 0) continue;
    script.read(script.now + ms(25), script.now + read_until, host_sample::RunDelay{ms(18), 3});
    script.be_absent(ms(30), host_sample::Blocked{});
  }
  script.step();
  script.watch();
  CHECK(only_warning(script).leading_cause() == cause);
}

TEST_CASE("a brief preemption of another thread does not explain a long sleep") {
  Script script;
  for (int step = 1; step <= 3000; ++step) {
    script.thread = 1;
    script.launch("a", us(2));
    script.pass(us(10));
    const Nanos asleep_since = script.now;
    if (step == 2000) script.be_absent(ms(500), host_sample::Blocked{});
    script.sync();
    const Nanos woken_at = script.now;
    script.thread = 2;
    if (step == 2000) script.now = asleep_since + ms(100);
    if (step == 2000) script.read(script.now, script.now + ms(3), host_sample::Preempted{3});
    script.call("cudaMemGetInfo", CallKind::Query, step == 2000 ? ms(3) : us(2));
    script.now = std::max(script.now, woken_at);
  }
  for (script.thread = 1; script.thread <= 2; ++script.thread) script.watch();
  CHECK(warnings(script.analyse()).at(0).leading_cause() == Cause::HostBlocked);
}

TEST_CASE("a call that holds the thread in every step is a hidden sync, unless it only waits for the GPU") {
  const auto [kind, own_ms] = GENERATE(std::pair(CallKind::Query, 1.0), std::pair(CallKind::Alloc, 1.0),
                                       std::pair(CallKind::Alloc, 0.0));
  Script script;
  for (int step = 0; step < 200; ++step) {
    script.launch("a", ms(3));
    if (kind == CallKind::Query) script.sync();
    script.call("cudaSomething", kind, ms(own_ms + (kind == CallKind::Alloc ? 3 : 0)));
    script.sync();
  }
  const std::vector<Finding> found = warnings(script.analyse());
  REQUIRE(found.size() == (own_ms > 0 ? 1 : 0));
  if (found.empty()) return;
  CHECK(std::get<HiddenSync>(found[0].detail).share == Approx(0.25).epsilon(0.05));
  CHECK(found[0].leading_cause() == (kind == CallKind::Alloc ? Cause::Allocation : Cause::SlowCall));
}

TEST_CASE("a deadline lists each late step once, with its cause, and not the pauses of a paced loop") {
  Script script;
  script.deadline = ms(0.5);
  for (int step = 1; step <= 2000; ++step) {
    script.launch("a", step == 77 ? ms(2) : us(2)).shape.grid[0] = step == 77 ? 1000 : 1;
    script.pass(us(10));
    if (step == 1234) script.be_absent(ms(3), host_sample::Preempted{});
    script.sync();
    script.be_absent(step % 200 == 0 ? ms(20) : ms(1), host_sample::Blocked{});
  }
  script.launch("a", us(2));
  script.sync();
  script.watch();
  const StepSummary steps = script.analyse().processes[0].steps.value();
  std::map<Cause, int> causes;
  for (const DeadlineMiss& miss : steps.misses) ++causes[miss.cause];
  CHECK(causes == std::map<Cause, int>{{Cause::Preempted, 1}, {Cause::HostBlocked, 10}, {Cause::Unknown, 1}});
  CHECK(steps.missed == 12);
  CHECK(in_ms(steps.worst) == Approx(19).epsilon(0.1));
}

}  // namespace
}  // namespace coldtrace
