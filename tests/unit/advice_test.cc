// A fix must be correct when it is followed to the letter.
#include "collector/report/advice/advice.h"

#include "tests/unit/catch.h"

namespace coldtrace {
namespace {

using Detail = decltype(Finding::detail);

Finding finding_with(Cause cause, Detail detail, const std::string& api = "cudaLaunchKernel") {
  return {.detail = std::move(detail), .api = api, .count = 5, .causes = {{cause, kMillisecond}}};
}

Finding from_pytorch(Finding finding) {
  finding.site = Site{.file = "train.py", .line = 1, .via = {"libtorch_cuda.so"}};
  return finding;
}

ProcessSummary process_with(std::map<std::string, std::string> facts) {
  return {.info = {.level = "full", .facts = std::move(facts)}};
}

Finding called_through(const std::string& path, Finding finding) {
  finding.site = Site{.file = path.ends_with(".py") ? "app.py" : "app.cu", .line = 1, .via = {path}};
  return finding;
}

using Ids = std::vector<std::string_view>;

Ids ids_for(const Finding& finding, const ProcessSummary& process = {}) {
  Ids ids;
  for (const Fix& fix : fixes_for(finding, process)) ids.push_back(fix.kind->id);
  return ids;
}

// Holds the text of all the fixes, so that a failed check prints it.
struct FixText : std::string {
  explicit FixText(const Finding& finding, const ProcessSummary& process = {}) {
    for (const Fix& fix : fixes_for(finding, process)) append(text_of(fix) + " ");
    UNSCOPED_INFO(static_cast<const std::string&>(*this));
  }
  bool says(std::string_view words) const { return find(words) != npos; }
};

TEST_CASE("every finding has a fix whose text is whole, in the words of its own framework") {
  const auto [path, own] = GENERATE(table<std::string, std::string>({{"libcudart.so", ""},
                                                                     {"thrust/", "thrust"},
                                                                     {"torch/nn.py", "torch"},
                                                                     {"jax/api.py", "jax"},
                                                                     {"cupy/fft.py", "cupy"},
                                                                     {"numba/cuda.py", "numba"},
                                                                     {"other/library.py", ""}}));
  const std::vector<Detail> details = {FirstCall{},
                                       FirstCall{.repetition = Repetition::NewShapes},
                                       FirstCall{.repetition = Repetition::SameShapes},
                                       Spike{},
                                       Spike{.frees_memory = true},
                                       Spike{.read_back = ReadBack{}},
                                       IdleWake{},
                                       HiddenSync{CallKind::Copy},
                                       HiddenSync{.kind = CallKind::Copy, .is_round_trip = true},
                                       Bottleneck{},
                                       Misaligned{},
                                       Misaligned{.fallback = Fallback{}}};
  const std::map<std::string, std::vector<std::string>> words = {
      {"torch", {"torch", "pin_memory", "clone()", "item()"}},
      {"jax", {"jax"}},
      {"cupy", {"cupy", "free_all_blocks"}},
      {"numba", {"cuda.to_device", "cuda.pinned_array"}},
      {"thrust", {"thrust"}}};
  for (size_t cause = 0; cause < kCauses; ++cause) {
    for (const Detail& detail : details) {
      const FixText text(called_through(path, finding_with(static_cast<Cause>(cause), detail)));
      CHECK((!text.empty() && text[0] != '.' && text[0] != ' ' && !text.says("  ") && !text.says(", .")));
      for (const auto& [framework, its_words] : words)
        CHECK((framework == own ||
               std::ranges::none_of(its_words, [&](const std::string& word) { return text.says(word); })));
    }
  }
}

TEST_CASE(
    "a warm-up is advised for work that comes once or with new shapes, and not for the same work again") {
  const auto compiling = [](Repetition repetition) {
    return ids_for(finding_with(Cause::HostCompile, FirstCall{.repetition = repetition, .owner = "XLA"}));
  };
  CHECK(compiling(Repetition::Once) == Ids{"warm-up", "keep-compiler-cache"});
  CHECK(compiling(Repetition::NewShapes) == Ids{"pad-shapes", "warm-up-shapes"});
  CHECK(compiling(Repetition::SameShapes) == Ids{"compile-once"});
  const auto planning = [](Repetition repetition) {
    return ids_for(finding_with(Cause::LibraryInit, FirstCall{.repetition = repetition, .owner = "cuFFT"}));
  };
  CHECK(planning(Repetition::NewShapes) == Ids{"warm-up-shapes"});
  CHECK(planning(Repetition::SameShapes) == Ids{"keep-plans"});
}

TEST_CASE("nothing is advised that the program already does") {
  CHECK(ids_for(finding_with(Cause::ContextCreate, FirstCall{}, "cudaFree")) == Ids{"none"});
  CHECK(ids_for(finding_with(Cause::HostCompile, FirstCall{.owner = "Triton"}),
                process_with({{"TRITON_CACHE_DIR", "/cache"}})) == Ids{"warm-up"});
  CHECK(ids_for(finding_with(Cause::Allocation, HiddenSync{}, "cudaMallocAsync")) == Ids{"keep-pool-memory"});
  const Finding retries = from_pytorch(finding_with(Cause::OutOfMemory, Spike{.frees_memory = true}));
  CHECK(ids_for(retries) == Ids{"expandable-segments", "lower-peak-memory"});
  CHECK(ids_for(retries, process_with({{"PYTORCH_ALLOC_CONF", "expandable_segments:True"}})) ==
        Ids{"lower-peak-memory"});
  Finding once = finding_with(Cause::Allocation, Spike{}, "cudaMallocHost");
  once.count = 1;
  CHECK(ids_for(once) == Ids{"load-early"});
  const Finding counting = from_pytorch(finding_with(Cause::DriverInit, FirstCall{}, "cudaGetDeviceCount"));
  CHECK(ids_for(counting, {.state = ProcessState::Exited, .calls = 3}) == Ids{"none"});
  CHECK(ids_for(counting, {.state = ProcessState::Running, .calls = 3}) != Ids{"none"});
  // A cache that only grows was never emptied.
  CHECK(ids_for(from_pytorch(finding_with(Cause::Allocation, Spike{}, "cudaMalloc"))) ==
        Ids{"largest-input-first"});
}

TEST_CASE("text from the traced program is no pattern") {
  CHECK(FixText(finding_with(Cause::LibraryInit, FirstCall{.library = "lib{how}{.so"}))
            .says("load lib{how}{.so at"));
}

TEST_CASE("a copy that is made asynchronous comes with the wait that it needs in either direction") {
  const ProcessSummary process = process_with({{"program", GENERATE("python3", "server")}});
  const Finding finding = GENERATE(finding_with(Cause::PageableCopy, Spike{}),
                                   finding_with(Cause::PageableCopy, HiddenSync{CallKind::Copy}),
                                   finding_with(Cause::SlowCall, HiddenSync{CallKind::Copy}),
                                   finding_with(Cause::SlowCall, HiddenSync{CallKind::Fill}));
  CHECK(FixText(finding, process)
            .says("Synchronise the copy's stream before the host reads, rewrites or frees"));
}

TEST_CASE("an OpenCL copy that is made asynchronous comes with its wait") {
  CHECK(FixText(finding_with(Cause::SlowCall, HiddenSync{CallKind::Copy}, "clEnqueueReadBuffer"),
                process_with({{"opencl", "PoCL"}}))
            .says("event before the host reads, rewrites or frees"));
}

TEST_CASE("work that is made asynchronous stays in order with the kernels") {
  const CallKind kind = GENERATE(CallKind::Copy, CallKind::Fill);
  CHECK(
      FixText(finding_with(Cause::SlowCall, HiddenSync{kind})).says("in the stream of the kernels that use"));
}

TEST_CASE("only a call that makes or releases something is kept out of the loop altogether") {
  const auto [api, can_be_kept] = GENERATE(table<std::string, bool>({{"cudaStreamCreate", true},
                                                                     {"cudaMallocHost", true},
                                                                     {"cuModuleLoadData", true},
                                                                     {"cuModuleUnload", true},
                                                                     {"cudaFree", true},
                                                                     {"cudaMemcpy", false},
                                                                     {"cudaStreamSynchronize", false}}));
  const Ids ids = {can_be_kept ? "reuse-resource" : "call-less-often"};
  CHECK(ids_for(finding_with(Cause::SlowCall, Spike{.extra_call = true}, api)) == ids);
  CHECK(ids_for(finding_with(Cause::OtherThread, Spike{.evidence = {.other_api = api}})) == ids);
}

TEST_CASE("a slow call that an importer does not know is not taken for a question") {
  const auto fix = [](const char* api) {
    return FixText(finding_with(Cause::SlowCall, HiddenSync{CallKind::Query}, api));
  };
  CHECK(fix("cudaMemGetInfo").says("results must not depend on the calls that are left out"));
  CHECK_FALSE(fix("cudaStreamWaitEvent").says("once"));
}

Finding preempted(std::optional<int> spare) {
  return finding_with(
      Cause::Preempted,
      Spike{.evidence = {.observed = {.cpu = 2, .placement = {{0, spare ? 1 : 0, spare.value_or(0)}}}}});
}

TEST_CASE("a preempted thread is pinned alone, and gets no real-time policy") {
  const std::optional<int> spare = GENERATE(std::optional(15), std::optional<int>());
  const FixText fix(preempted(spare));
  CHECK(fix.says("CPU 15") == spare.has_value());
  CHECK(fix.says("sched_setaffinity"));
  CHECK(fix.says("inherit"));
  CHECK_FALSE(fix.says("taskset"));
  CHECK_FALSE(fix.says("chrt"));
}

TEST_CASE("the ranks of a job are not all sent to one core") {
  Finding finding = preempted(15);
  CHECK_FALSE(FixText(finding, process_with({{"RANK", "3"}})).says("15"));
  finding.spread = Spread{.job_size = 4};
  CHECK_FALSE(FixText(finding).says("15"));
}

TEST_CASE("GPUs are hidden only where the trace tells which ones") {
  Finding finding = finding_with(Cause::DriverInit, FirstCall{}, "cudaMalloc");
  ProcessSummary process = process_with({});
  process.info.devices = {{0}, {1}, {2}};
  process.devices_used = {1};
  const auto names_a_value = [&] { return FixText(finding, process).says("CUDA_VISIBLE_DEVICES="); };
  REQUIRE(names_a_value());

  SECTION("the program's own numbers change with them") {
    CHECK(FixText(finding, process).says("ask for GPU 0 in place of 1"));
  }
  SECTION("the first call goes to the GPU that is used") {
    CHECK(FixText(finding, process).says("after cudaSetDevice"));
  }
  SECTION("a list that is set is narrowed") {
    process.info.facts["CUDA_VISIBLE_DEVICES"] = "GPU-c4, GPU-a5, GPU-b6";
    CHECK(FixText(finding, process).says("CUDA_VISIBLE_DEVICES=GPU-a5 "));
  }
  SECTION("a list that the driver did not use") {
    process.info.facts["CUDA_VISIBLE_DEVICES"] = "5";
    CHECK_FALSE(names_a_value());
  }
  SECTION("an imported trace holds no variables") {
    process.info.level = "imported";
    CHECK_FALSE(names_a_value());
  }
  SECTION("a rank picks its GPU by number, and reaches its peers' GPUs") {
    process.info.facts[GENERATE("RANK", "LOCAL_RANK")] = "1";
    CHECK_FALSE(names_a_value());
  }
  SECTION("one value would send all of a job's processes to one GPU") {
    finding.spread = Spread{.job_size = 3};
    CHECK_FALSE(names_a_value());
  }
  SECTION("OpenCL's devices are numbered after CUDA's") {
    process.info.facts["opencl"] = "PoCL";
    CHECK_FALSE(names_a_value());
  }
}

TEST_CASE("warming up leaves the program's data alone") {
  const Cause cause = GENERATE(Cause::ModuleLoad, Cause::HostCompile, Cause::LibraryInit, Cause::Autotune,
                               Cause::PtxJit, Cause::Unknown);
  CHECK(FixText(from_pytorch(finding_with(cause, FirstCall{.owner = "cuDNN"}))).says("scratch data"));
}

TEST_CASE("a graph is warmed up without running it") {
  CHECK_FALSE(FixText(finding_with(Cause::GraphSetup, FirstCall{})).says("launch it"));
}

TEST_CASE("a fix that can change results, or affect others, says so") {
  const auto recompiled = [](const char* compiler, const char* kernel) {
    Finding finding =
        finding_with(Cause::HostCompile, FirstCall{.repetition = Repetition::NewShapes, .owner = compiler});
    finding.kernel = kernel;
    return from_pytorch(finding);
  };
  const auto fallback = [](Fallback::Operation operation) {
    return finding_with(Cause::FallbackKernel,
                        Misaligned{.fallback = Fallback{.operation = operation, .by_dimension = true}});
  };
  const Site loader{.file = "train.py", .via = {"torch/utils/data/dataloader.py"}};
  const Finding starved = finding_with(Cause::HostBlocked, Spike{.evidence = {.where = loader}});
  const Finding checkpoint = from_pytorch(finding_with(Cause::HostBusy, Spike{.read_back = ReadBack{}}));
  const std::vector<std::pair<Finding, std::string>> cases = {
      {recompiled("XLA", "fusion"), "masked"},
      {recompiled("cuDNN", "cudnn_sdpa_fprop"), "masked"},
      {recompiled("cuDNN", "cudnn_sdpa_fprop"), "round differently"},
      {finding_with(Cause::Autotune, FirstCall{.repetition = Repetition::NewShapes}), "masked"},
      {finding_with(Cause::HostCompile, FirstCall{.owner = "Triton"}), "private folder"},
      {from_pytorch(finding_with(Cause::ContextCreate, FirstCall{})), "fork"},
      {finding_with(Cause::PtxJit, FirstCall{.jit_binary = "app"}), "beside its other targets"},
      {fallback(Fallback::Operation::MatrixProduct), "with zeros"},
      {fallback(Fallback::Operation::LayerNorm), "changing the model"},
      {from_pytorch(finding_with(Cause::PointerOffset, Misaligned{})), "never changes"},
      {finding_with(Cause::PointerOffset, Misaligned{}), "enlarge"},
      {finding_with(Cause::MisalignedAccess, Misaligned{.fault = Fault{.needs = 16}}), "enlarge"},
      {finding_with(Cause::MisalignedAccess, Misaligned{.pointers = {{}}, .fault = Fault{}}), "enlarge"},
      {starved, "IterableDataset"},
      {finding_with(Cause::HostBlocked, Spike{.restarts_workers = true}), "set_epoch"},
      {finding_with(Cause::PageFaults, Spike{}), "zeros"},
      {finding_with(Cause::PageFaults, Spike{.evidence = {.observed = {.major_faults = 1}}}), "if it fits"},
      {checkpoint, "wait for the copies"},
      {checkpoint, "before the buffers are reused"},
      {finding_with(Cause::HostBusy, Spike{}), "own copy"},
      {finding_with(Cause::Allocation, Spike{}), "Freeing also waits"},
      {finding_with(Cause::PythonGc, Spike{}), "until"},
      {finding_with(Cause::GpuClocks, Spike{}), "-rgc"},
      {finding_with(Cause::GpuClocks, IdleWake{.on_device = true}), "-rgc"},
      {finding_with(Cause::Interrupts, Spike{}), "whole machine"},
      {finding_with(Cause::CpuQuota, Spike{}), "other work"},
  };
  for (const auto& [finding, words] : cases) {
    CAPTURE(words);
    CHECK(FixText(finding).says(words));
  }
}

TEST_CASE("OpenCL's own fixes name their side effects") {
  const ProcessSummary process = process_with({{"opencl", "PoCL"}});
  const auto fix = [&](Cause cause) {
    return FixText(finding_with(cause, FirstCall{}, "clFinish"), process);
  };
  CHECK(fix(Cause::FunctionLoad).says("scratch data"));
  CHECK(fix(Cause::HostCompile).says("scratch data"));
  CHECK_FALSE(fix(Cause::DriverInit).says("cuda"));
}

}  // namespace
}  // namespace coldtrace
