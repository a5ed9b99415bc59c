#include "collector/report/advice/advice.h"
#include "tests/unit/catch.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

double booked_ms(const Finding& finding, Cause cause) {
  const auto share = std::ranges::find(finding.causes, cause, &CauseShare::cause);
  return share != finding.causes.end() ? in_ms(share->time) : 0;
}

void load(Script& script, const std::string& binary, Nanos time) {
  const NameId subject = script.name(binary);
  script.call("cuLibraryLoadData", CallKind::ModuleLoad, time).subject = subject;
}

TEST_CASE("the driver's start joins the runtime call that caused it, and the items add up") {
  Script script;
  script.call("cuInit", CallKind::Init, ms(110));
  script.span(SpanKind::Tracer, script.now, script.now + ms(12), 1);
  script.pass(ms(12));
  const Nanos start = script.now;
  script.call("cuDevicePrimaryCtxRetain", CallKind::Context, ms(140)).flags = Call::kNested;
  script.span(SpanKind::Tracer, start + ms(100), start + ms(108), 1);
  script.now = start - us(1);
  script.call("cudaMalloc", CallKind::Alloc, ms(140.1));

  const Report report = script.analyse();
  REQUIRE(report.findings.size() == 1);
  const Finding& finding = report.findings[0];
  CHECK(finding.api == "cudaMalloc");
  CHECK(in_ms(finding.lost) == Approx(262).epsilon(0.001));
  CHECK(booked_ms(finding, Cause::DriverInit) == Approx(110).epsilon(0.001));
  CHECK(booked_ms(finding, Cause::ContextCreate) == Approx(132));
  CHECK(booked_ms(finding, Cause::Tracer) == Approx(20));
}

TEST_CASE("a program's own driver calls are not pinned on the call that follows") {
  Script script;
  script.call("cuInit", CallKind::Init, ms(110));
  script.call("cuCtxCreate", CallKind::Context, ms(140));
  script.call("cuModuleLoadData", CallKind::ModuleLoad, ms(20));
  script.call("cudaMalloc", CallKind::Alloc, us(80));
  const Report report = script.analyse();
  REQUIRE(report.findings.size() == 3);
  CHECK(report.findings[0].api == "cuCtxCreate");
  CHECK(report.findings[1].api == "cuInit");
  CHECK(report.findings[2].api == "cuModuleLoadData");
}

TEST_CASE("a compilation names the binary, and the flag for the GPU") {
  Script script;
  script.events.info = ProcessInfo{.devices = {{0, "GPU", 8, 6}}};
  script.span(SpanKind::JitCompile, script.now + ms(50), script.now + ms(450), 1);
  load(script, "/opt/libmine.so", ms(500));
  script.step();
  const Report report = script.analyse();
  CHECK(booked_ms(report.findings.at(0), Cause::PtxJit) == Approx(500).epsilon(0.001));
  CHECK(remedy_for(report.findings[0], report.processes[0])
            .find("libmine.so with -gencode arch=compute_86,code=sm_86") != std::string::npos);
}

TEST_CASE("GPUs that were started and not used are named, as the variable counts them") {
  Script script;
  script.events.info =
      ProcessInfo{.devices = {{0}, {1}, {2}},
                  .facts = {{"CUDA_VISIBLE_DEVICES", "4,5,6"}, {"context.0", "yes"}, {"context.1", "yes"}}};
  script.call("cuInit", CallKind::Init, ms(900));
  script.step();
  for (DeviceOp& op : script.events.device_ops) op.device = 1;
  const Report report = script.analyse();
  std::map<std::string_view, Fix::Parameters> fixes;
  for (const Fix& fix : fixes_for(report.findings.at(0), report.processes[0]))
    fixes[fix.kind->id] = fix.parameters;
  CHECK(fixes["drop-unused-context"]["gpu"] == "0");
  CHECK(fixes["hide-unused-gpus"]["gpus"] == "5");
}

TEST_CASE("loads are aggregated by binary, and those after warm-up stand apart and are no spikes") {
  Script script;
  for (int kernel = 0; kernel < 200; ++kernel) {
    load(script, "libmany.so", ms(0.4));
    script.launch("kernel" + std::to_string(kernel), us(5));
  }
  for (int step = 0; step < 1000; ++step) {
    if (step == 500) {
      load(script, "libmany.so", ms(3));
      script.launch("late", us(5));
    }
    script.step();
  }
  const Report report = script.analyse();
  REQUIRE(report.findings.size() == 2);
  CHECK(report.findings[0].count == 200);
  CHECK_FALSE(report.findings[0].after_warmup);
  CHECK(report.findings[1].kernel == "late");
  CHECK(report.findings[1].after_warmup);
  CHECK(report.findings[1].severity == Severity::Warning);
  CHECK(report.processes[0].steps.value().worst > ms(3));
}

TEST_CASE("a stall that recurs by itself is no part of a first call in the same step") {
  Script script;
  const StackId trims_cache = script.place(33, {});
  for (int step = 0; step < 1000; ++step) {
    if (step % 100 == 50) script.call("cudaFree", CallKind::Alloc, ms(6)).stack = trims_cache;
    if (step == 550) {
      load(script, "libmany.so", ms(20));
      script.launch("late", us(5));
    }
    script.step(ms(1));
  }
  const std::vector<Finding> found = warnings(script.analyse());
  REQUIRE(found.size() == 2);
  CHECK(found[0].leading_cause() == Cause::Allocation);
  CHECK(found[0].count == 10);
  CHECK(in_ms(found[0].worst) == Approx(7).epsilon(0.02));
  CHECK(in_ms(found[1].lost) == Approx(20).epsilon(0.02));
}

TEST_CASE("a first wait for long work, or a lone large allocation, is no stall") {
  Script script;
  script.call("cudaHostAlloc", CallKind::Alloc, ms(200)).flags |= Call::kFirst;
  script.launch("a", ms(90));
  script.sync();
  script.events.calls.back().flags |= Call::kFirst;
  for (int step = 0; step < 10; ++step) script.step();
  CHECK(script.analyse().findings.empty());
}

TEST_CASE("a launch that blocks for its own kernel is no stall") {
  Script script;
  const Call launch = script.launch("a", 0, ms(200));
  script.events.device_ops.back().start = launch.start + us(20);
  script.events.device_ops.back().end = launch.end - us(5);
  CHECK(script.analyse().findings.empty());
}

TEST_CASE("a slow first call in the teardown is no stall") {
  Script script;
  for (int step = 0; step < 100; ++step) script.step();
  script.call("cuLibraryUnload", CallKind::Other, ms(9)).flags |= Call::kFirst;
  script.call("cuLibraryUnload", CallKind::Other, ms(1));
  CHECK(script.analyse().findings.empty());
}

TEST_CASE("a program that looks its kernel up before every launch still has steps and spikes") {
  Script script;
  for (int step = 0; step < 1000; ++step) {
    script.call("cuModuleGetFunction", CallKind::FunctionLoad, us(1));
    script.launch("a", us(20), step == 500 ? ms(9) : us(5));
    script.sync();
  }
  const Report report = script.analyse();
  REQUIRE(report.findings.size() == 1);
  CHECK(std::holds_alternative<Spike>(report.findings[0].detail));
}

TEST_CASE("a lookup that every step makes is a first call only before a first launch") {
  Script script;
  const bool is_new = GENERATE(true, false);
  for (int step = 0; step < 1000; ++step) {
    script.call("cuModuleGetFunction", CallKind::FunctionLoad, step == 500 ? ms(9) : us(1));
    script.launch(is_new && step >= 500 ? "b" : "a", us(20));
    script.sync();
  }
  const Finding finding = only_warning(script);
  CHECK(std::holds_alternative<FirstCall>(finding.detail) == is_new);
  CHECK(in_ms(finding.lost) == Approx(9).epsilon(0.01));
}

}  // namespace
}  // namespace coldtrace
