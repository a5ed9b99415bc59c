#include "collector/analysis/job/comparison.h"

#include "tests/unit/script.h"

namespace coldtrace {
namespace {

Finding stall(Cause cause, double milliseconds, uint32_t line, bool after_warmup) {
  const auto time = static_cast<Nanos>(milliseconds * kMillisecond);
  return {.detail = FirstCall{},
          .severity = Severity::Warning,
          .api = "cudaLaunchKernel",
          .site = Site{"main", "app.cu", line},
          .lost = time,
          .after_warmup = after_warmup,
          .causes = {{cause, time}}};
}

std::vector<Change> changes(std::vector<Finding> before, std::vector<Finding> after) {
  const Report one{{{}}, std::move(before)};
  const Report other{{{}}, std::move(after)};
  std::vector<Change> found;
  for (const Comparison::Findings& pair : compare(one, other).findings) found.push_back(pair.change);
  return found;
}

TEST_CASE("a finding is followed through edits and noise") {
  using enum Change;
  const Finding load = stall(Cause::ModuleLoad, 20, 10, true);
  CHECK(changes({load}, {stall(Cause::FunctionLoad, 23, 14, true)}) == std::vector{Same});
  CHECK(changes({load}, {stall(Cause::ModuleLoad, 60, 10, true)}) == std::vector{Changed});
  CHECK(changes({load}, {stall(Cause::ModuleLoad, 20, 3, false)}) == std::vector{Moved});
  CHECK(changes({load}, {stall(Cause::HostCompile, 20, 30, true)}) == std::vector{Gone, New});
  CHECK(changes({load}, {stall(Cause::HostCompile, 20, 10, true)}) == std::vector{Changed});
  const Finding at_start = stall(Cause::ModuleLoad, 20, 3, false);
  CHECK(changes({load, at_start}, {at_start}) == std::vector{Gone, Same});
}

TEST_CASE("a finding is paired once") {
  const Report before{{{}},
                      {stall(Cause::ModuleLoad, 20, 10, true), stall(Cause::HostCompile, 20, 10, true)}};
  const Report after{{{}}, {stall(Cause::ModuleLoad, 45, 10, true)}};
  const Comparison comparison = compare(before, after);
  CHECK(std::ranges::count(comparison.findings, after.findings.data(), &Comparison::Findings::after) == 1);
}

Report loop_that_sleeps(int every, int launches = 1) {
  Script script;
  for (int step = 1; step <= 2000; ++step) {
    if (every != 0 && step % every == 0) script.sleep(ms(10));
    for (int launch = 0; launch < launches; ++launch) script.launch("a", us(200));
    script.sync();
  }
  script.watch();
  return script.analyse();
}

TEST_CASE("a stall that has become idle time is not gone, and the run is slower") {
  const Report before = loop_that_sleeps(50);
  const Report after = loop_that_sleeps(1);
  REQUIRE(warnings(after).empty());
  const Comparison comparison = compare(before, after);
  CHECK(comparison.findings.at(0).change == Change::Changed);
  CHECK(comparison.verdict.trend != Trend::Faster);
  CHECK(comparison.verdict.is_slower_by(0.05));
  const Report cured = loop_that_sleeps(0);
  CHECK(compare(before, cured).findings.at(0).change == Change::Gone);
  CHECK(compare(before, cured).verdict.trend == Trend::Faster);
}

TEST_CASE("steps that hold different amounts of work are not compared") {
  const Report before = loop_that_sleeps(0);
  const Report after = loop_that_sleeps(0, 3);
  CHECK(compare(before, after).verdict.obstacle == Verdict::Obstacle::OtherUnits);
}

TEST_CASE("one long stall in each run does not hide that every step is slower") {
  const auto run_with = [](Nanos kernel) {
    Script script;
    for (int step = 0; step < 1000; ++step) {
      if (step == 500) script.pass(kSecond);
      script.step(kernel);
    }
    return script.analyse();
  };
  const Report before = run_with(ms(3));
  const Report after = run_with(ms(4.8));
  CHECK(compare(before, after).verdict.is_slower_by(0.5));
}

TEST_CASE("a job is not called the same if one of its ranks is missing or cannot be compared") {
  const auto job_of = [](const std::vector<int>& launches) {
    Report job;
    for (const int count : launches) {
      job.processes.push_back(loop_that_sleeps(0, count).processes[0]);
      job.processes.back().info.facts["RANK"] = std::to_string(job.processes.size());
    }
    return job;
  };
  const Report before = job_of({1, 1});
  for (const Report& after : {job_of({1}), job_of({1, 3})})
    CHECK(!compare(before, after).verdict.is_comparable());
}

TEST_CASE("steps that drift together widen the interval more than steps that alternate") {
  const auto width_for = [](int run_of_like_steps) {
    Script script;
    for (int step = 0; step < 2000; ++step)
      script.step(step / run_of_like_steps % 2 == 0 ? us(100) : us(140));
    const Report report = script.analyse();
    return compare(report, report).verdict.differences.at(0).high;
  };
  CHECK(width_for(500) - 1 > 2 * (width_for(1) - 1));
}

TEST_CASE("the user, the JIT cache, the loading mode and persistence are compared") {
  const Report before{{{.info = {.facts = {{"uid", "0"},
                                           {"jit-cache-state", "filled"},
                                           {"module-loading", "lazy"},
                                           {"persistence", "on"},
                                           {"host", "a"}}}}}};
  const Report after{{{.info = {.facts = {{"uid", "33"},
                                          {"jit-cache-state", "unwritable"},
                                          {"module-loading", "eager"},
                                          {"persistence", "off"},
                                          {"host", "a"}}}}}};
  std::vector<std::string> found;
  for (const auto& [what, was, is] : compare(before, after).environment)
    found.push_back((what + "=").append(is));
  CHECK(found == std::vector<std::string>{"jit-cache-state=unwritable", "module-loading=eager",
                                          "persistence=off", "uid=33"});
}

}  // namespace
}  // namespace coldtrace
