#include "collector/report/advice/advice.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

Script loop_of(const std::function<void(Script&)>& step, const std::string& level = "full") {
  Script script;
  script.light = level == "light";
  script.events.info = ProcessInfo{.level = level, .devices = {{0, "H100", 9, 0}}};
  for (int count = 0; count < 200; ++count) step(script);
  script.watch();
  return script;
}

std::optional<Finding> bottleneck_in(const Script& script) {
  Analysis analysis;
  analysis.consume({.process = script.events.process, .info = script.events.info});
  script.feed(analysis);
  const Report report = analysis.finish();
  const auto found = std::ranges::find_if(report.findings, is_bottleneck);
  return found != report.findings.end() ? std::optional(*found) : std::nullopt;
}

void launch_many(Script& script, int count, Nanos device_time, Nanos host_time = us(5)) {
  for (int index = 0; index < count; ++index)
    script.launch("k" + std::to_string(index), device_time, host_time);
}

double gain_ms(const Finding& finding) { return in_ms(std::get<Bottleneck>(finding.detail).gain); }

TEST_CASE("the tracer's overhead does not make a loop launch-bound") {
  // A launch takes 21 us under the tracer and 16 without it, and each kernel needs 16.
  const auto step = [](Script& script) {
    launch_many(script, 100, us(15), us(20));
    script.sync();
  };
  const Finding finding = bottleneck_in(loop_of(step)).value();
  CHECK(finding.leading_cause() == Cause::GpuBound);
  CHECK(finding.severity == Severity::Info);
  CHECK(bottleneck_in(loop_of(step, "unknown")).value().leading_cause() == Cause::LaunchBound);
}

TEST_CASE("host work counts only as far as the GPU does not hide it") {
  const double work_ms = GENERATE(1.0, 5.0);
  const Finding finding = bottleneck_in(loop_of([&](Script& script) {
                            script.launch("long", ms(3));
                            script.pass(ms(work_ms));
                            script.sync();
                          })).value();
  CHECK(finding.leading_cause() == (work_ms > 3 ? Cause::HostBound : Cause::GpuBound));
  CHECK(gain_ms(finding) == Approx(std::max(work_ms - 3, 0.0)).margin(0.02));
  CHECK(std::get<Bottleneck>(finding.detail).hides_gpu_work == (work_ms > 3));
}

TEST_CASE("waits come before launches only if removing them saves a tenth") {
  const Nanos kernel = GENERATE(us(1), us(100));
  const Finding finding =
      bottleneck_in(loop_of([&](Script& script) {
        for (int part = 0; part < 5; ++part) {
          for (int index = 0; index < 20; ++index)
            script.launch("k" + std::to_string(20 * part + index), index == 19 ? kernel : us(1));
          script.sync();
        }
      })).value();
  CHECK(finding.leading_cause() == (kernel == us(1) ? Cause::LaunchBound : Cause::FrequentSync));
  CHECK(std::get<Bottleneck>(finding.detail).waits == Approx(5));
}

TEST_CASE("a loader is told to use workers only if the loop's own thread prepares the batches") {
  const std::string inside = GENERATE("torch/utils/data/_utils/fetch.py", "multiprocessing/connection.py");
  const Finding finding =
      bottleneck_in(loop_of([&](Script& script) {
        const StackId stack = script.place(46, {inside, "torch/utils/data/dataloader.py"});
        script.read(script.now + ms(2), script.now + ms(2), host_sample::StackSample{stack});
        script.pass(ms(5));
        script.step(ms(1));
      })).value();
  CHECK(finding.leading_cause() == (inside.starts_with("torch") ? Cause::InputWait : Cause::HostBound));
  CHECK(finding.site.value().line == 46);
}

TEST_CASE("neither stalls nor idle time are a bottleneck") {
  int count = 0;
  const Finding finding = bottleneck_in(loop_of([&](Script& script) {
                            script.await_request(ms(4));
                            if (++count % 10 == 0) script.pass(ms(50));
                            script.step(ms(1));
                          })).value();
  CHECK(finding.leading_cause() == Cause::GpuBound);
  CHECK(in_ms(std::get<Bottleneck>(finding.detail).step) == Approx(1).epsilon(0.05));
}

TEST_CASE("TF32 is advised only for fp32 products on a GPU that has it") {
  const auto [kernel, major, is_advised] = GENERATE(
      table<std::string, uint32_t, bool>({{"ampere_sgemm_128x64_nn", 8, true},
                                          {"volta_sgemm_128x64_nn", 7, false},
                                          {"sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n", 9, false},
                                          {"sm80_xmma_fprop_implicit_gemm_f32f32_f32f32_f32", 8, false}}));
  Script script = loop_of([name = kernel](Script& one) {
    one.launch(name, ms(2));
    one.sync();
  });
  script.events.info.value().devices[0].major = major;
  CHECK(fixes_for(bottleneck_in(script).value(), {}).front().kind->id ==
        (is_advised ? "enable-tf32" : "none"));
}

TEST_CASE("without device times, launches are blamed only if the GPU is seen to keep up") {
  const auto cause_of = [](Nanos kernel) {
    const std::optional<Finding> finding = bottleneck_in(loop_of(
        [&](Script& script) {
          launch_many(script, 100, kernel);
          script.sync();
        },
        "light"));
    return finding ? finding->leading_cause() : Cause::Unknown;
  };
  CHECK(cause_of(us(1)) == Cause::LaunchBound);
  CHECK(cause_of(us(6)) == Cause::Unknown);
  CHECK(cause_of(us(50)) == Cause::GpuBound);
}

}  // namespace
}  // namespace coldtrace
