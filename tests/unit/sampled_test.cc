// Device times from a sample of the launches.
#include "agent/timing/schedule.h"
#include "collector/analysis/policy.h"
#include "collector/analysis/stats/key.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

struct SampledScript : Script {
  bool is_sampling = true;

  SampledScript() { light = true; }

  void launch_in(uint32_t stream, const std::string& kernel, Nanos time, bool must_be_timed = false) {
    Call& made = launch(kernel, time);
    made.stream = stream;
    if (!is_sampling || (!must_be_timed && make_key(events.calls.size()) % 8 != 0)) return;
    made.flags |= Call::kTimed;
    read(made.start, made.start, host_sample::TimedLaunch{time + policy::kEventPairError, 0, us(1)});
  }
  StepSummary steps() const { return analyse().processes.at(0).steps.value(); }
};

TEST_CASE("a wait for a stream that prefetches does not end the kernels of another") {
  SampledScript script;
  for (int step = 0; step < 400; ++step) {
    script.launch_in(1, "model", ms(20));
    script.call("cuStreamSynchronize", CallKind::Sync, us(3)).stream = 2;
    script.pass(ms(15));
    script.sync();
  }
  const StepSummary steps = script.steps();
  CHECK(steps.share_of_span(steps.gpu_busy.value()) > 0.95);
}

TEST_CASE("one sample that waited for another rank makes no other kernel longer") {
  SampledScript script;
  for (int step = 0; step < 1000; ++step) {
    script.launch_in(1, "model", us(50));
    script.launch_in(1, "reduce", step == 500 ? ms(100) : us(50), step == 500);
    script.sync();
  }
  const StepSummary steps = script.steps();
  const auto model = std::ranges::find(steps.kernels, "model", &StepSummary::Kernel::name);
  REQUIRE(model != steps.kernels.end());
  CHECK(in_ms(model->time) == Approx(0.05).epsilon(0.15));
}

TEST_CASE("a GPU that becomes slower is a shift") {
  SampledScript script;
  for (int step = 0; step < 6000; ++step) {
    script.launch_in(1, "model", step < 3000 ? us(300) : us(1200));
    script.sync();
  }
  const Finding finding = only_warning(script);
  CHECK(finding.leading_cause() == Cause::DeviceSlow);
  CHECK(std::get<Spike>(finding.detail).shift.has_value());
  CHECK(in_ms(finding.lost) == Approx(2700).epsilon(0.05));
}

TEST_CASE("samples from a run's start do not stand for the rest of it") {
  SampledScript script;
  for (int step = 0; step < 30000; ++step) {
    script.is_sampling = step < 500;
    script.launch_in(1, "model", ms(1));
    script.sync();
  }
  CHECK(!script.steps().gpu_busy);
}

TEST_CASE("launches that are favoured but cannot be timed are soon skipped by the count") {
  agent::timing::Schedule schedule;
  uint64_t candidates = 0;
  for (uint64_t launches = 0; launches < 1'000'000; launches += schedule.next_candidate(false)) {
    schedule.takes(launches * us(4), true);
    ++candidates;
  }
  CHECK(candidates < 200'000);
}

}  // namespace
}  // namespace coldtrace
