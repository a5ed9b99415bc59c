// When a pause is long enough to be a hang, and how processes are grouped into jobs.
#include "collector/analysis/job/jobs.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

// The process is killed that long after the script's last event.
std::vector<Finding> hangs_until_kill(const Script& script, Nanos later,
                                      std::vector<CallInFlight> in_flight = {}) {
  Analysis analysis({.unit_names = script.unit_names});
  script.for_each_batch(ms(300), [&](Batch batch) {
    batch.status.state = ProcessState::Running;
    analysis.consume(std::move(batch));
  });
  analysis.consume(
      {script.events.process, script.now + later, {ProcessState::Vanished, 0, 0, std::move(in_flight)}});
  std::vector<Finding> findings = analysis.finish().findings;
  std::erase_if(findings, [](const Finding& one) { return !std::holds_alternative<Hang>(one.detail); });
  return findings;
}

void begin_wait(Script& script, Wait wait, WaitTarget target, StackId stack) {
  script.read(
      script.now + ms(10), script.now + ms(10),
      host_sample::StackSample{stack, static_cast<int64_t>(wait), static_cast<int64_t>(SampleTrigger::Gap),
                               static_cast<int64_t>(target)});
}

TEST_CASE("a hang takes 2 s, and ten times the usual step") {
  const Nanos step = GENERATE(ms(1), ms(700));
  Script script;
  for (int count = 0; count < 40; ++count) script.step(step);
  begin_wait(script, Wait::Timer, WaitTarget::Timer, script.place(7, {}));
  const Nanos threshold = std::max(ms(2000), 10 * step);
  CHECK(hangs_until_kill(script, threshold * 9 / 10).empty());
  const std::vector<Finding> found = hangs_until_kill(script, threshold * 11 / 10);
  REQUIRE(found.size() == 1);
  CHECK(found[0].site.value().line == 7);
}

TEST_CASE("a loop that sleeps for seconds between its steps does not hang in one more such sleep") {
  Script script;
  const StackId sleep = script.place(7, {});
  for (int count = 0; count < 20; ++count) {
    script.step();
    script.sleep(ms(5000), sleep);
  }
  script.step();
  script.watch();
  begin_wait(script, Wait::Timer, WaitTarget::Timer, sleep);
  CHECK(hangs_until_kill(script, ms(6000)).empty());
  CHECK(hangs_until_kill(script, ms(60'000)).size() == 1);
}

TEST_CASE("a long wait before warm-up has ended is no hang") {
  Script script;
  script.step();
  begin_wait(script, Wait::Timer, WaitTarget::Timer, script.place(7, {}));
  CHECK(hangs_until_kill(script, ms(60'000)).empty());
}

TEST_CASE("a wait for a socket is a hang only inside a step or a request") {
  const std::string where = GENERATE("between", "step", "request");
  Script script;
  script.unit_names.request = "request";
  for (int count = 0; count < 40; ++count) script.step();
  if (where == "step") script.launch("a", us(20));
  if (where == "request")
    script.events.spans.push_back(
        {script.now, script.now, script.thread, SpanKind::RangeBegin, script.name("request")});
  begin_wait(script, Wait::Input, WaitTarget::Socket, script.place(7, {}));
  CHECK(hangs_until_kill(script, ms(10'000)).size() == (where == "between" ? 0 : 1));
}

TEST_CASE("a wait for many queued steps is given the time that they may take") {
  const bool waits_in_each = GENERATE(true, false);
  Script script;
  script.light = true;
  for (int count = 0; count < 100; ++count) {
    script.launch("a", ms(100));
    script.launch("b", ms(1));
    if (waits_in_each) script.sync();
  }
  script.launch("a", ms(100));
  const std::vector<Finding> found =
      hangs_until_kill(script, ms(9000), {{script.thread, script.name("cudaDeviceSynchronize"), script.now}});
  REQUIRE(found.size() == (waits_in_each ? 1 : 0));
  if (waits_in_each) CHECK(found[0].kernel == "a");
}

TEST_CASE("a job goes by its launcher's variables, and not by its program") {
  using Facts = std::map<std::string, std::string>;
  const auto [id, rank, size] = GENERATE(table<std::string, std::string, std::string>(
      {{"MASTER_PORT", "RANK", "WORLD_SIZE"},
       {"PMIX_NAMESPACE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"SLURM_JOB_ID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}));
  Report report;
  const auto add = [&report](Facts facts, uint64_t launches) {
    report.processes.push_back(
        {.info = {.pid = static_cast<uint32_t>(report.processes.size()), .facts = std::move(facts)},
         .first_at = 0,
         .calls = 1,
         .launches = launches});
  };
  add({{"program", "actor"}, {id, "1"}, {rank, "0"}, {size, "3"}}, 5);
  add({{"program", "actor"}, {id, "2"}, {rank, "1"}, {size, "3"}}, 5);
  add({{"program", "learner"}, {id, "1"}, {rank, "2"}, {size, "3"}}, 5);
  add({{"program", "compile worker"}, {id, "1"}, {rank, "0"}, {size, "3"}}, 0);
  const std::vector<Job> jobs = find_jobs(report);
  REQUIRE(jobs.size() == 2);
  CHECK(jobs[0].processes == std::vector<size_t>{0, 2});
  CHECK(jobs[0].missing == std::set<uint32_t>{1});
  CHECK(jobs[1].processes == std::vector<size_t>{1});
}

}  // namespace
}  // namespace coldtrace
