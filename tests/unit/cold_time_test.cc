// Cold time outside any one call: compilers, libraries, autotuners, and other streams.
#include "collector/report/first_call_wording.h"
#include "tests/unit/catch.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

void run_steps(Script& script, int count, Nanos pause = 0) {
  for (int step = 0; step < count; ++step) {
    script.step();
    script.pass(pause);
  }
}

// Passes time, with a sample every 100 ms.
void spend(Script& script, Nanos time, SpanKind kind, StackId stack) {
  for (; time >= ms(100); time -= ms(100)) {
    // As the agent's do, the first begins within the call before.
    script.events.spans.push_back({script.now - us(1), script.now + ms(100), script.thread, kind, stack});
    script.pass(ms(100));
  }
  script.pass(time);
}

void load_and_launch(Script& script, StackId stack, const std::string& kernel = "made") {
  script.call("cuModuleLoadData", CallKind::ModuleLoad, us(150)).stack = stack;
  Call& launch = script.launch(kernel, us(5));
  launch.flags |= Call::kFirst;
  launch.stack = stack;
}

std::vector<Finding> first_calls(const Script& script) {
  std::vector<Finding> found = script.analyse().findings;
  std::erase_if(found,
                [](const Finding& finding) { return !std::holds_alternative<FirstCall>(finding.detail); });
  return found;
}

TEST_CASE("a server's usual pause is no part of the compilation that follows it") {
  Script script;
  const StackId triton = script.place(7, {"triton/compiler/compiler.py"});
  for (int variant = 0; variant < 3; ++variant) {
    run_steps(script, 50, ms(30));
    script.pass(ms(50));
    load_and_launch(script, triton);
  }
  run_steps(script, 50, ms(30));
  const Report report = script.analyse();
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].leading_cause() == Cause::HostCompile);
  CHECK(in_ms(report.findings[0].lost) == Approx(150).epsilon(0.01));
  CHECK(std::get<FirstCall>(report.findings[0].detail).compilations == 3);
}

TEST_CASE("samples tell a long wait for a request from the compilation after it") {
  Script script;
  const bool in_python = GENERATE(true, false);
  const StackId compiler = script.place(7, {in_python ? "cupy/cuda/compiler.py" : "libmine.so"});
  run_steps(script, 50);
  spend(script, ms(100), SpanKind::Slept, in_python ? script.place(3, {"socket.py"}) : 0);
  script.pass(ms(5000));
  spend(script, ms(400), SpanKind::Ran, in_python ? compiler : 0);
  load_and_launch(script, compiler);
  CHECK(in_ms(first_calls(script).at(0).lost) == Approx(400).epsilon(0.01));
}

TEST_CASE("the program's own work before a library's first call, or before a load at start-up, is not cold") {
  Script script;
  const StackId stack = GENERATE(true, false) ? script.place(7, {"libcublas.so.13"}) : script.place(7, {});
  script.call("cuMemAlloc", CallKind::Alloc, us(50));
  spend(script, ms(2050), SpanKind::Ran, 0);
  load_and_launch(script, stack);
  run_steps(script, 50);
  CHECK(first_calls(script).empty());
}

TEST_CASE("a library's loads, and the time between them, make one stall") {
  Script script;
  const StackId cublas = script.place(7, {"libcublasLt.so.13"});
  run_steps(script, 2);
  for (int load = 0; load < 5; ++load) {
    script.call("cuLibraryLoadData", CallKind::ModuleLoad, ms(4)).stack = cublas;
    script.pass(ms(3));
    script.call("cudaMalloc", CallKind::Alloc, ms(1));
    script.pass(ms(30));
  }
  load_and_launch(script, cublas);
  const std::vector<Finding> found = first_calls(script);
  REQUIRE(found.size() == 1);
  CHECK(found[0].count == 1);
  CHECK(in_ms(found[0].lost) == Approx(190).epsilon(0.01));
  CHECK(std::get<FirstCall>(found[0].detail).owner == "cuBLAS");
}

TEST_CASE("a library that plans for each size is one finding, whatever each plan's time went into") {
  Script script;
  const StackId cufft = script.place(8, {"libcufft.so.12"});
  for (int size = 0; size < 6; ++size) {
    run_steps(script, 50);
    Call& load = script.call("cuModuleLoadData", CallKind::ModuleLoad, ms(5));
    load.subject = script.name("/lib/libcufft.so.12");
    load.stack = size == 5 ? 0 : cufft;
    if (size % 2 != 0) script.span(SpanKind::JitCompile, load.start, load.end, script.thread);
  }
  run_steps(script, 50);
  const Report report = script.analyse();
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].count == 6);
}

TEST_CASE("planning for a new shape is given its own time, and not that of its step") {
  Script script;
  for (int step = 0; step < 200; ++step) {
    script.pass(step == 100 ? ms(4) : 0);
    script.launch("convolve", ms(10)).shape.grid = {step == 100 ? 9U : 8U, 1, 1};
    script.sync();
  }
  script.watch();
  const std::vector<Finding> found = first_calls(script);
  REQUIRE(found.size() == 1);
  CHECK(in_ms(found[0].lost) == Approx(4).epsilon(0.02));
  CHECK(in_ms(found[0].worst) == Approx(4).epsilon(0.02));
  CHECK(title(found[0], std::get<FirstCall>(found[0].detail)).find("setting up the framework") !=
        std::string::npos);
}

TEST_CASE("the program's own time between two of a library's first launches is not the library's") {
  Script script;
  const StackId cublas = script.place(7, {"libcublas.so.13"});
  const bool waits = GENERATE(true, false);
  for (const char* kernel : {"small", "large"}) {
    script.launch(kernel, us(5), ms(1)).stack = cublas;
    if (waits) script.sync();
    spend(script, ms(1080), SpanKind::Ran, 0);
  }
  CHECK(in_ms(first_calls(script).at(0).lost) < 3);
}

TEST_CASE("a server that sleeps under the same line as it later compiles is not compiling meanwhile") {
  Script script;
  const StackId serve = script.place(7, {"server/loop.py"});
  run_steps(script, 50);
  spend(script, ms(2000), SpanKind::Slept, serve);
  script.pass(ms(30));
  load_and_launch(script, serve);
  CHECK(in_ms(first_calls(script).at(0).lost) == Approx(30).epsilon(0.02));
}

TEST_CASE("compiled code that passes through torch.compile's wrappers is not compiling") {
  Script script;
  run_steps(script, 50);
  spend(script, ms(500), SpanKind::Ran,
        script.place(7, {"torchinductor", "torch/_inductor/output_code.py", "torch/_dynamo/eval_frame.py"}));
  run_steps(script, 50);
  CHECK(first_calls(script).empty());
}

// The runtime compiles it only when it is due to run.
void launch_uncompiled(Script& script, const std::string& kernel, Nanos compiling) {
  script.hold_device(compiling);
  script.launch(kernel, us(20));
  script.events.device_ops.back().before_start = compiling;
}

TEST_CASE("a first wait for several kernels that compile as they start is booked once") {
  Script script;
  launch_uncompiled(script, "a", ms(300));
  launch_uncompiled(script, "b", ms(400));
  script.sync();
  script.events.calls.back().flags |= Call::kFirst;
  run_steps(script, 50);
  const Finding finding = only_warning(script);
  CHECK(finding.leading_cause() == Cause::HostCompile);
  CHECK(in_ms(finding.lost) == Approx(700).epsilon(0.01));
}

TEST_CASE("a build on the host while the runtime compiles an earlier kernel is booked once") {
  Script script;
  launch_uncompiled(script, "a", ms(300));
  const Call build = script.call("clBuildProgram", CallKind::ModuleLoad, ms(500));
  script.span(SpanKind::HostCompile, build.start, build.end, script.thread);
  run_steps(script, 50);
  CHECK(in_ms(only_warning(script).lost) == Approx(500).epsilon(0.01));
}

TEST_CASE("at start-up, it is recompilation only if half the compilations are repeats") {
  Script script;
  const StackId compiler = script.place(7, {"cupy/cuda/compiler.py"});
  const bool repeats = GENERATE(true, false);
  for (const char* kernel : {"c", "c", "d", repeats ? "d" : "e"}) {
    script.step();
    script.pass(ms(50));
    load_and_launch(script, compiler, kernel);
  }
  run_steps(script, 50);
  CHECK(std::get<FirstCall>(only_warning(script).detail).recompiled.empty() != repeats);
}

TEST_CASE("at start-up, small repeats do not make a large compilation a recompilation") {
  Script script;
  const StackId compiler = script.place(7, {"cupy/cuda/compiler.py"});
  for (const std::string kernel : {"fill", "fill", "fill", "model"}) {
    script.step();
    script.pass(ms(kernel == "model" ? 3000 : 50));
    load_and_launch(script, compiler, kernel);
  }
  run_steps(script, 50);
  CHECK(std::get<FirstCall>(only_warning(script).detail).recompiled.empty());
}

TEST_CASE("a step that waits for several late first calls is no spike as well") {
  Script script;
  for (int step = 0; step < 400; ++step) {
    for (const std::string stage : {"a", "b", "c"}) {
      script.launch(stage, us(20));
      if (step == 200) launch_uncompiled(script, "after_" + stage, ms(300));
      script.sync();
    }
  }
  const Finding finding = only_warning(script);
  CHECK(in_ms(finding.lost) == Approx(900).epsilon(0.01));
}

TEST_CASE("timing kernels is autotuning only where a library does it") {
  const bool by_library = GENERATE(true, false);
  Script script;
  const StackId stack = script.place(7, {by_library ? "libcudnn_cnn.so.9" : "torch/cuda/streams.py"});
  for (int trial = 0; trial < 8; ++trial) script.launch("candidate" + std::to_string(trial), us(5));
  run_steps(script, 100);
  const Nanos start = script.now;
  script.call("cudaMalloc", CallKind::Alloc, us(100));
  for (int trial = 0; trial < 8; ++trial) {
    script.launch("candidate" + std::to_string(trial), ms(2));
    script.sync();
    script.call("cuEventElapsedTime", CallKind::Timing, us(1)).stack = trial == 0 ? stack : 0;
  }
  const Nanos search = script.now - start;
  for (int step = 0; step < 1000; ++step) {  // The program then times its own steps.
    script.step();
    script.call("cuEventElapsedTime", CallKind::Timing, us(1));
  }
  const std::vector<Finding> found = first_calls(script);
  REQUIRE(found.size() == (by_library ? 1 : 0));
  if (!by_library) return;
  CHECK(found[0].leading_cause() == Cause::Autotune);
  CHECK(in_ms(found[0].lost) == Approx(in_ms(search)).epsilon(0.01));
}

// Only the first timing has a stack. Returns how long the search took.
Nanos search(Script& script, StackId stack, const std::vector<std::string>& candidates) {
  const Nanos start = script.now;
  script.call("cudaMalloc", CallKind::Alloc, us(100));
  for (const std::string& candidate : candidates) {
    script.launch(candidate, ms(2));
    script.sync();
    script.call("cuEventElapsedTime", CallKind::Timing, us(1)).stack = std::exchange(stack, 0);
  }
  script.call("cudaFree", CallKind::Alloc, us(100));
  return script.now - start;
}

StackId without_place(Script& script, std::vector<std::string> via) {
  const StackId stack = script.place(0, std::move(via));
  script.events.definitions.sites[stack].file.clear();
  return stack;
}

TEST_CASE("candidates that look alike are no steps, and do not end warm-up") {
  Script script;
  const StackId cudnn = script.place(7, {"libcudnn_cnn.so.9"});
  Nanos searching = search(script, cudnn, {"x", "y", "z"});
  searching += search(script, cudnn, std::vector<std::string>(12, "x"));
  searching += search(script, cudnn, {"u", "v", "w"});
  run_steps(script, 100);
  const Finding finding = only_warning(script);
  CHECK_FALSE(finding.after_warmup);
  CHECK(in_ms(finding.lost) == Approx(in_ms(searching)).epsilon(0.1));
}

TEST_CASE("a candidate that the autotuner drops is not judged for its pointers") {
  Script script;
  const bool is_kept = GENERATE(true, false);
  const auto run_groups = [&script] {
    for (int group = 0; group < 20; ++group) {
      Call& launch = script.launch("grouped", us(group % 2 == 0 ? 200 : 600));
      if (group % 2 != 0) launch.pointers = {{.offset = 16}};
    }
    script.sync();
  };
  script.call("cudaMalloc", CallKind::Alloc, us(100));
  run_groups();
  const StackId cudnn = script.place(7, {"libcudnn_cnn.so.9"});
  script.call("cuEventElapsedTime", CallKind::Timing, us(1)).stack = cudnn;
  search(script, cudnn, {"x", "y"});
  run_steps(script, 100);
  if (is_kept) run_groups();
  CHECK(std::ranges::any_of(script.analyse().findings, [](const Finding& finding) {
          return finding.has(Cause::PointerOffset);
        }) == is_kept);
}

TEST_CASE("a search in the backward pass has its caller's line, and ends when the steps go on") {
  Script script;
  const StackId cudnn = without_place(script, {"libcudnn_cnn.so.9"});
  const StackId backward = script.place(19, {"torch/autograd/graph.py"});
  for (const char* candidate : {"x", "y", "z"}) script.launch(candidate, us(5));
  Nanos searching = 0;
  for (int step = 0; step < 300; ++step) {
    script.thread = 1;
    script.step(us(500));
    script.thread = 2;
    if (step % 100 == 50) {
      script.events.spans.push_back({script.now, script.now + ms(1), 1, SpanKind::Slept, backward});
      searching += search(script, cudnn, {"x", "y", "z"});
    }
    for (const char* kernel : {"b", "c"}) script.launch(kernel, us(5));
  }
  const Finding finding = first_calls(script).at(0);
  CHECK(finding.site.value_or(Site{}).line == 19);
  CHECK(finding.count == 3);
  CHECK(in_ms(finding.lost) == Approx(in_ms(searching)).epsilon(0.02));
}

TEST_CASE("the backward pass's thread has no stall of its own while the program evaluates") {
  Script script;
  const StackId framework = without_place(script, {"libtorch_cuda.so"});
  for (int step = 0; step < 900; ++step) {
    const Nanos since = script.now;
    script.thread = 1;
    for (int batch = 0; batch < (step % 300 == 150 ? 50 : 1); ++batch) {
      script.step(us(50));
      script.pass(us(500));
    }
    script.thread = 2;
    script.read(since, script.now, host_sample::Blocked{});
    for (const char* kernel : {"b", "c"}) script.launch(kernel, us(5)).stack = step == 0 ? framework : 0;
  }
  script.watch();
  CHECK(warnings(script.analyse()).empty());
}

TEST_CASE("what XLA's threads do while the program waits for its compiler is booked once, to that line") {
  Script script;
  const StackId compiler = script.place(28, {"jax/_src/compiler.py"});
  const StackId worker = without_place(script, {"xla_cuda_plugin.so"});
  run_steps(script, 50);
  const Nanos start = script.now;
  spend(script, ms(1000), SpanKind::Ran, compiler);
  const Nanos end = script.now;
  for (script.thread = 2; script.thread < 6; ++script.thread) {
    script.now = start + ms(300);
    script.call("cuModuleLoadData", CallKind::ModuleLoad, ms(200)).stack = worker;
    search(script, worker, {"x", "y", "z"});
  }
  script.thread = 1;
  script.now = end;
  load_and_launch(script, compiler);
  run_steps(script, 50);
  const Finding finding = only_warning(script);
  CHECK(finding.site.value_or(Site{}).line == 28);
  CHECK(finding.has(Cause::Autotune));
  CHECK(in_ms(finding.lost) == Approx(1000).epsilon(0.01));
}

TEST_CASE("XLA's threads work for the loop again between two compilations") {
  Script script;
  const StackId compiler = script.place(28, {"jax/_src/compiler.py"});
  const StackId own = script.place(30, {});
  const auto run = [&](int steps) {
    for (int step = 0; step < steps; ++step) {
      script.thread = 1;
      script.launch("step", ms(1)).stack = own;
      script.thread = 2;
      script.sync();
    }
    script.thread = 1;
  };
  for (const int steps : {50, 10}) {
    run(steps);
    spend(script, ms(300), SpanKind::Ran, compiler);
    script.call("cuModuleLoadData", CallKind::ModuleLoad, us(150)).stack = compiler;
  }
  run(50);
  const StepSummary steps = script.analyse().processes.at(0).steps.value();
  CHECK(steps.count == 110);
  CHECK(in_ms(steps.worst) == Approx(301).epsilon(0.01));
}

TEST_CASE("samples that are cut short take the compiler and the line from the call after them") {
  Script script;
  run_steps(script, 50);
  spend(script, ms(100), SpanKind::Ran, without_place(script, {"inspect.py"}));
  spend(script, ms(150), SpanKind::Ran, without_place(script, {"triton/compiler/code_generator.py"}));
  load_and_launch(script, script.place(7, {"torch/_inductor/codecache.py"}));
  run_steps(script, 50);
  const Finding finding = only_warning(script);
  CHECK(std::get<FirstCall>(finding.detail).owner == "torch.compile");
  CHECK(finding.site.value_or(Site{}).line == 7);
  CHECK(in_ms(finding.lost) == Approx(250).epsilon(0.01));
}

TEST_CASE("a compilation that no sample meets is known by the compiler's first call") {
  Script script;
  const StackId compiler = script.place(28, {"jax/_src/compiler.py", "xla_cuda_plugin.so"});
  for (int shape = 0; shape < 2; ++shape) {
    run_steps(script, 50);
    script.pass(ms(60));
    script.call("cuMemGetInfo", CallKind::Query, us(60)).stack = compiler;
    load_and_launch(script, compiler);
  }
  run_steps(script, 50);
  const Finding finding = only_warning(script);
  CHECK(finding.leading_cause() == Cause::HostCompile);
  CHECK(finding.count == 2);
  CHECK(in_ms(finding.lost) == Approx(120).epsilon(0.01));
}

TEST_CASE("a context that another thread creates while CUDA starts is counted once, and has its line") {
  Script script;
  const StackId framework = script.place(5, {"jax/_src/xla_bridge.py", "xla_cuda_plugin.so"});
  const Nanos start = script.now;
  script.call("cuInit", CallKind::Init, ms(200)).stack = framework;
  script.pass(ms(10));
  script.thread = 2;
  script.call("cuDevicePrimaryCtxRetain", CallKind::Context, GENERATE(ms(100), ms(400))).stack =
      without_place(script, {"xla_cuda_plugin.so"});
  script.events.calls.back().flags |= Call::kFirst;
  script.thread = 1;
  script.call("cuMemGetInfo", CallKind::Query, us(20));
  load_and_launch(script, framework);
  const Nanos end = script.now;
  run_steps(script, 50);
  const Finding finding = only_warning(script);
  CHECK(in_ms(finding.lost) == Approx(in_ms(end - start)).epsilon(0.01));
  CHECK(finding.site.value_or(Site{}).line == 5);
}

// A launch on stream 2 while a 50 ms kernel runs on stream 1, which it waits for or not.
void launch_beside_long_kernel(Script& script, bool waits) {
  script.launch("long", ms(50));
  DeviceOp blocker = script.events.device_ops.back();
  script.events.device_ops.back().stream = 1;
  const Nanos launched = script.launch("beside", us(5)).end;
  DeviceOp& own = script.events.device_ops.back();
  own.stream = 2;
  own.start = (waits ? blocker.end : launched) + us(5);
  own.end = own.start + us(5);
  script.sync();
}

TEST_CASE("a capture is a first call only if it makes a new graph") {
  const bool instantiates = GENERATE(false, true);
  Script script;
  for (int step = 0; step < 200; ++step) {
    if (step >= 100 && step % 2 == 0) {
      script.call("cuStreamBeginCapture", CallKind::Other, us(5));
      script.pass(ms(2));
      script.call("cuStreamEndCapture", CallKind::Other, us(5));
      if (instantiates) script.call("cuGraphInstantiateWithFlags", CallKind::GraphSetup, us(50));
    }
    script.call("cuGraphLaunch", CallKind::GraphLaunch, us(10));
    script.sync();
  }
  Nanos setting_up = 0;
  for (const Finding& finding : script.analyse().findings)
    setting_up += finding.leading_cause() == Cause::GraphSetup ? finding.lost : 0;
  CHECK(in_ms(setting_up) == Approx(instantiates ? 103 : 0).epsilon(0.05));
}

TEST_CASE("a first launch that waits for another stream is a stall, unless its later launches wait too") {
  Script script;
  run_steps(script, 20);
  launch_beside_long_kernel(script, true);
  SECTION("with no later launch, it is a suspicion") {
    CHECK(first_calls(script).at(0).severity == Severity::Info);
  }
  SECTION("they run at once") {
    launch_beside_long_kernel(script, false);
    const Finding finding = first_calls(script).at(0);
    CHECK(finding.severity == Severity::Warning);
    CHECK(in_ms(finding.lost) == Approx(50).epsilon(0.01));
  }
  SECTION("they wait, so the stream was told to") {
    launch_beside_long_kernel(script, true);
    CHECK(first_calls(script).empty());
  }
}

}  // namespace
}  // namespace coldtrace
