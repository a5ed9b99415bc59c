#include "collector/analysis/alignment/kernel_traits.h"
#include "collector/analysis/policy.h"
#include "tests/unit/catch.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

void launch(Script& script, Nanos time, std::vector<PointerArgument> pointers, uint32_t scalars = 0,
            uint32_t blocks = 1) {
  Call& call = script.launch("k", time);
  call.pointers = std::move(pointers);
  call.scalars = scalars;
  call.shape.grid[0] = blocks;
  script.sync();
}

TEST_CASE("only the pointer that changes is blamed, and the cost is measured") {
  const bool scalars_change = GENERATE(false, true);
  Script script;
  for (uint32_t round = 0; round < 20; ++round) {
    launch(script, ms(1), {{0, 0, 4}}, scalars_change ? round : 0);
    launch(script, ms(2.5), {{0, 0, 4}, {2, 8, 48}}, scalars_change ? round : 0);
  }
  const Report report = script.analyse();
  REQUIRE(report.findings.size() == 1);
  const auto& detail = std::get<Misaligned>(report.findings[0].detail);
  CHECK(report.findings[0].severity == Severity::Warning);
  CHECK(in_ms(report.findings[0].lost) == Approx(30));
  CHECK((detail.pointers == std::vector<PointerArgument>{{2, 8, 48}}));
  CHECK(detail.classes.at(0).alignment == 16);
  CHECK(detail.classes.at(0).slowdown == Approx(2.5));
}

TEST_CASE("without device times, a launch among others is measured by their wait, unless they do more too") {
  const bool others_do_more = GENERATE(false, true);
  Script script;
  script.light = true;
  for (uint32_t round = 0; round < 60; ++round) {
    const bool is_odd = round % 3 == 2;
    script.launch("seeded", us(50)).scalars = round;
    script.launch("before", ms(is_odd && others_do_more ? 4 : 3)).scalars = is_odd && others_do_more ? 2 : 1;
    launch(script, ms(is_odd ? 3 : 1), {{0, 0, static_cast<uint8_t>(is_odd ? 4 : 128)}}, 0, 1000);
  }
  const std::vector<Finding> found = warnings(script.analyse());
  REQUIRE(found.size() == (others_do_more ? 0 : 1));
  if (!others_do_more) CHECK(in_ms(found[0].lost) == Approx(40).epsilon(0.02));
}

TEST_CASE("no cost is invented where the work is not alike") {
  Script script;
  SECTION("another size argument") {
    for (int round = 0; round < 40; ++round)
      launch(script, ms(1 + round % 2), {{0, 0, static_cast<uint8_t>(round % 2 * 16)}}, round % 2);
  }
  SECTION("another grid") {
    for (int round = 0; round < 40; ++round)
      launch(script, ms(1 + round % 2), {{0, 0, static_cast<uint8_t>(round % 2 * 16)}}, 0, 1 + round % 2);
  }
  SECTION("another size argument, beside a step number") {
    for (int round = 0; round < 40; ++round)
      launch(script, ms(1 + round % 2), {{0, 0, static_cast<uint8_t>(round % 2 * 16)}}, round);
  }
  SECTION("one aligned launch that did more, and two tiny ones") {
    for (int round = 0; round < 40; ++round) launch(script, ms(5), {{0, 0, 4}});
    launch(script, ms(10), {}, 1);
    launch(script, us(3), {}, 0, 2);
    launch(script, us(4), {{0, 0, 4}}, 0, 2);
  }
  SECTION("one launch each") {
    launch(script, ms(1), {});
    launch(script, ms(3), {{0, 0, 16}});
  }
  SECTION("never aligned") {
    for (int round = 0; round < 40; ++round) launch(script, ms(3), {{0, 0, 16}});
  }
  const Report report = script.analyse();
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].severity == Severity::Info);
  CHECK(report.findings[0].lost == 0);
}

TEST_CASE("an offset that was measured to be harmless is not mentioned") {
  Script script;
  for (int round = 0; round < 20; ++round) {
    launch(script, ms(1), {});
    launch(script, ms(1.04), {{0, 0, 32}});
  }
  CHECK(script.analyse().findings.empty());
}

TEST_CASE("a serious slowdown leads, though a mild one lost more") {
  Script script;
  for (int round = 0; round < 200; ++round) {
    launch(script, ms(1), {});
    launch(script, ms(1.2), {{0, 0, 64}});
    if (round % 10 == 0) launch(script, ms(2.6), {{0, 0, 16}});
  }
  const auto detail = std::get<Misaligned>(warnings(script.analyse()).at(0).detail);
  CHECK(detail.pointers.at(0).alignment() == 16);
  CHECK(detail.classes.at(0).alignment == 16);
}

TEST_CASE("shapes without end leave room for a later misalignment") {
  Script script;
  for (uint32_t blocks = 2; blocks < 30'000; ++blocks) launch(script, us(5), {}, 0, blocks);
  for (int round = 0; round < 20; ++round) {
    launch(script, ms(2), {{0, 0, 16}});
    launch(script, ms(1), {});
  }
  CHECK(warnings(script.analyse()).at(0).has(Cause::PointerOffset));
}

TEST_CASE("a kernel too small to lose anything is not mentioned") {
  Script script;
  for (int round = 0; round < 20; ++round) launch(script, us(3), {{0, 0, 4}});
  CHECK(script.analyse().findings.empty());
}

TEST_CASE("the place is that of a misaligned launch, not of the kernel's first") {
  Script script;
  for (int round = 0; round < 20; ++round) {
    launch(script, ms(1), {{1, 0, 4}});
    if (round == 0) script.events.calls[0].stack = script.place(10, {});
    launch(script, ms(2), {{0, 0, 16}, {1, 0, 4}});
    if (round == 0) script.events.calls[2].stack = script.place(20, {});
  }
  CHECK(script.analyse().findings.at(0).site.value_or(Site{}).line == 20);
}

// Graph 1, of kernels a and k. With `is_update`, its nodes keep their handles.
void describe_graph(Script& script, const std::vector<PointerArgument>& pointers, bool is_update = false,
                    uint32_t arriving = 2) {
  for (uint32_t index = 0; index < arriving; ++index) {
    Call& node = script.call("cuGraphInstantiate", CallKind::Node, 0);
    node.flags = Call::kArgumentsChecked | (index == 0 ? Call::kFirst : 0);
    node.subject = script.name(index == 0 ? "a" : "k");
    node.graph = 1;
    node.node = is_update ? 0 : 10 + index;
    node.bytes = 2;
    if (index == 1) node.pointers = pointers;
  }
}

void replay(Script& script, Nanos time, bool waits = true) {
  for (int round = 0; round < 10; ++round) {
    Call& call = script.launch("", time);
    call.kind = CallKind::GraphLaunch;
    call.graph = 1;
    script.events.device_ops.back().kind = DeviceOpKind::Graph;
    if (waits) script.sync();
  }
}

TEST_CASE("a graph is followed through updates") {
  Script script;
  describe_graph(script, {});
  describe_graph(script, {}, true);
  replay(script, ms(1));
  Call& node = script.call("cuGraphExecKernelNodeSetParams", CallKind::Node, 0);
  node = {.start = node.start,
          .end = node.end,
          .thread = 1,
          .kind = CallKind::Node,
          .flags = Call::kArgumentsChecked,
          .subject = script.name("k"),
          .graph = 1,
          .node = 11,
          .pointers = {{1, 0, 16}}};
  replay(script, ms(2));
  const Finding finding = warnings(script.analyse()).at(0);
  CHECK(finding.kernel == "k");
  CHECK(in_ms(finding.lost) == Approx(10));
  CHECK(std::get<Misaligned>(finding.detail).whole_graph);
}

TEST_CASE("a graph that is queued far ahead is timed as it was when launched") {
  Script script;
  describe_graph(script, {});
  replay(script, kSecond, false);
  describe_graph(script, {{1, 0, 16}}, true);
  replay(script, 2 * kSecond, false);
  script.sync();
  CHECK(in_ms(warnings(script.analyse()).at(0).lost) == Approx(10'000));
}

TEST_CASE("a graph with a node missing is not judged") {
  Script script;
  describe_graph(script, {{1, 0, 16}});
  replay(script, ms(2));
  describe_graph(script, {}, true, 1);
  replay(script, ms(1));
  CHECK(warnings(script.analyse()).empty());
}

TEST_CASE("fallback kernels are told from those that are narrow as a matter of course") {
  const auto [name, multiple] = GENERATE(table<std::string, uint32_t>(
      {{"cutlass_75_tensorop_f16_s1688gemm_f16_256x128_nn_align1", 8},
       {"cutlass_80_tensorop_bf16_s16816gemm_relu_bf16_128x256_64x3_tn_align2", 8},
       {"cutlass_80_wmma_tensorop_s161616gemm_f16_16x16_128x2_tn_align2", 8},
       {"cutlass_80_tensorop_s1688gemm_128x256_32x3_nn_align1", 4},
       {"sm80_xmma_gemm_f16f16_f16f32_f32_nn_n_tilesize32x32x64_stage6_tensor16x8x16_aligna2_alignc2", 8},
       {"cutlass_80_tensorop_f16_s16816gemm_f16_128x256_64x3_nn_align8", 0},
       {"cutlass_80_tensorop_s1688gemm_128x256_32x3_nn_align4", 0},
       {"cutlass_80_tensorop_i16832gemm_s8_128x64_128x3_tn_align16", 0},
       {"cutlass_80_simt_sgemm_256x128_8x4_nn_align1", 0},
       {"cutlass_80_tensorop_d884gemm_64x64_16x4_nn_align1", 0},
       {"sm90_xmma_gemm_f64f64_f64f64_f64_nn_n_tilesize64x32x32_stage3_tensor16x8x16_aligna8_alignc8", 0},
       {"sm90_xmma_gemm_f16f16_f16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1", 0}}));
  CHECK(traits_of(name).fallback.value_or(Fallback{}).multiple == multiple);
}

TEST_CASE("a fallback is put down to a pointer, a dimension or both") {
  const auto [offset, by_pointer, by_dimension] =
      GENERATE(table<int, bool, bool>({{2, true, false}, {32, false, true}, {8, true, true}}));
  const Nanos time = GENERATE(us(20), ms(1));
  Script script;
  for (int round = 0; round < 20; ++round) {
    script.launch("cutlass_75_tensorop_f16_s1688gemm_f16_256x128_nn_align1", time).pointers = {
        {0, 280, static_cast<uint8_t>(offset)}};
    script.sync();
  }
  const Finding finding = script.analyse().findings.at(0);
  const Fallback fallback = std::get<Misaligned>(finding.detail).fallback.value_or(Fallback{});
  CHECK(std::pair(fallback.by_pointer, fallback.by_dimension) == std::pair(by_pointer, by_dimension));
  CHECK(finding.severity == (time == ms(1) ? Severity::Warning : Severity::Info));
  // Only a large product has a known cost, which is most of its time.
  CHECK((time == ms(1) ? finding.lost > ms(10) && finding.lost < ms(20) : finding.lost == 0));
}

TEST_CASE("the products that one odd dimension slows are one finding, with the cost of them all") {
  Script script;
  for (int round = 0; round < 20; ++round) {
    uint32_t line = 0;
    for (const std::string layout : {"tn", "tt", "nn", "nt"}) {
      Call& call = script.launch("cutlass_75_tensorop_f16_s1688gemm_f16_256x128_" + layout + "_align1",
                                 ms(layout == "tn" ? 2 : 1));
      if (round == 0 && layout[0] == 't') call.stack = script.place(++line, {});
    }
    script.launch("cutlass_80_tensorop_f16_s16816gemm_f16_256x128_nn_align4", ms(1));
    script.sync();
  }
  const std::vector<Finding> found = warnings(script.analyse());
  REQUIRE(found.size() == 2);
  CHECK(found[0].site.value_or(Site{}).line == 1);
  CHECK(std::get<Misaligned>(found[0].detail).fallback.value_or(Fallback{}).similar_kernels == 3);
  CHECK(in_ms(found[0].lost) == Approx(100 * (1 - 1 / policy::fallback_slowdown(2))).epsilon(0.01));
  CHECK(found[1].kernel.ends_with("align4"));
}

TEST_CASE("a parameter's type tells what alignment it needs") {
  // f<int>(int, float4 const*, pair<int, float>, double**, uchar2*, Thing*)
  const std::string symbol = "_Z1fIiEviPK6float4St4pairIifEPPdP6uchar2P5Thing";
  std::vector<uint32_t> needs(7);
  for (size_t index = 0; index < needs.size(); ++index)
    needs[index] = pointee_of(symbol, {static_cast<uint16_t>(index)}).alignment;
  CHECK(needs == std::vector<uint32_t>{0, 16, 0, 8, 2, 0, 0});
  for (const char* odd : {"", ")", "(,)", "f(,,*)", "f>()", "f(u*)", "_Z"})
    CHECK(pointee_of(odd, {}).alignment == 0);
}

TEST_CASE("a fault is blamed on a launch before a wait only if that was for one stream") {
  const std::string wait = GENERATE("cudaStreamSynchronize", "cudaDeviceSynchronize");
  Script script;
  const std::string kernel = GENERATE("_Z4wideP6float4", "_Z5castsPf");
  script.launch(kernel, us(5)).pointers = {{0, 0, 4}};
  script.call(wait, CallKind::Sync, us(20));
  script.launch("other", us(5));
  script.call("cudaMemcpy", CallKind::Copy, us(20)).result = 716;
  const Finding finding = script.analyse().findings.at(0);
  CHECK(finding.severity == Severity::Error);
  // A float* that is aligned to 4 bytes is not accused, but then the launch after the wait cannot be either.
  const std::string earlier = kernel == "_Z5castsPf" ? "" : kernel;
  CHECK(finding.kernel == (wait == "cudaStreamSynchronize" ? earlier : "other"));
}

TEST_CASE("a pointer is accused of a fault only if its type is unknown or needs more") {
  const auto [kernel, is_accused] = GENERATE(
      table<std::string, bool>({{"_Z3addPi", false}, {"_Z4wideP6float4", true}, {"triton_kernel", true}}));
  Script script;
  script.launch(kernel, us(5)).pointers = {{0, 0, 4}};
  script.launch("_Z5storePsi", us(5));
  script.call("cudaDeviceSynchronize", CallKind::Sync, us(20)).result = 716;
  const Finding finding = script.analyse().findings.at(0);
  CHECK(finding.kernel == (is_accused ? kernel : ""));
  CHECK(std::get<Misaligned>(finding.detail).fault.value_or(Fault{}).launches.size() == 2);
}

TEST_CASE("an offset in a library's own kernel is mentioned only if it was seen to cost time") {
  const auto [kernel, findings] =
      GENERATE(table<std::string, size_t>({{"sm80_xmma_gemm_f32f32_5x_cublas", 0}, {"mine", 1}}));
  Script script;
  for (int round = 0; round < 20; ++round) {
    script.launch(kernel, ms(1)).pointers = {{0, 376, 32}};
    script.sync();
  }
  CHECK(script.analyse().findings.size() == findings);
}

}  // namespace
}  // namespace coldtrace
