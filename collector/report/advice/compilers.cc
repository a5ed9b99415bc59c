// Fixes for compiling, autotuning and planning. They go by whether that comes back, and for what.
#include "collector/analysis/stats/quantiles.h"
#include "collector/report/advice/advisor.h"

namespace coldtrace::advice {
namespace {

// In tests/fixes, capturing and updating a graph take this share of the time that a new graph does.
constexpr double kCostOfGraphUpdate = 0.25;
// And setting a graph up takes this many times as long at level full as it does untraced.
constexpr double kCuptiGraphSlowdown = 1.35;

const CompilerFixes& compiler_of(const Subject& given, const FirstCall& detail) {
  static constexpr CompilerFixes kUnknown{
      .for_new_shapes = "stop-specialising",
      .for_same_shapes = "stop-specialising",
      .how = "compile the kernel once and keep it, and pass what changes as an argument, not in its source"};
  if (given.speaks("OpenCL")) return opencl_compiler_fixes();
  const CompilerFixes* known = fixes_for_compiler(detail.owner);
  return known != nullptr ? *known : kUnknown;
}

// PyTorch runs a new shape once as it is, captures a graph the second time, and replays it from the third.
Fix warm_up_shapes(const Subject& given) {
  const bool captures = given.speaks("PyTorch") && given.finding.has(Cause::GraphSetup);
  return {"warm-up-shapes", given.cost(), {{"times", captures ? "three times" : "once"}}};
}

Fixes for_first_compilation(const Subject& given, const CompilerFixes& compiler) {
  Fixes fixes = {warm_up(given)};
  const std::vector<Startup::Item>& compilers = given.process.startup[StartPart::Compile].items;
  const auto found = std::ranges::find(compilers, compiler.compiler, &Startup::Item::name);
  const Startup::Item seen =
      found != compilers.end() && !given.finding.after_warmup ? *found : Startup::Item{};
  const std::string variable(compiler.cache_variable);
  if (variable.empty() || !given.fact(variable).empty() || seen.cache == CacheUse::Hit) return fixes;
  // Only samples from outside tell compiling from fetching out of a cache.
  const Nanos saving = given.process.startup.was_watched && seen.time > 0
                           ? scaled(std::min(given.finding.time_of(Cause::HostCompile), seen.time),
                                    ratio(seen.uncached, seen.time))
                           : 0;
  fixes.push_back(
      Fix("keep-compiler-cache", saving, {{"variable", variable}, {"also", std::string(compiler.keep_cache)}})
          .only("if each run starts with an empty cache, as in a container"));
  return fixes;
}

Fixes for_autotuning(const Subject& given, const FirstCall& detail) {
  if (detail.repetition == Repetition::Once) return {warm_up(given)};
  if (detail.owner == "Triton") return {{"bucket-autotune-key", given.cost()}, warm_up_shapes(given)};
  Fixes fixes = {{"pad-shapes", given.cost()}, warm_up_shapes(given)};
  if (given.speaks("PyTorch") && (detail.owner == "cuDNN" || detail.owner.empty()))
    fixes.insert(fixes.begin(), Fix("no-cudnn-benchmark", given.finding.time_of(Cause::Autotune))
                                    .only(detail.owner.empty() ? "if it is on" : ""));
  return fixes;
}

}  // namespace

Fixes for_compiler(const Subject& given, const FirstCall& detail) {
  if (given.finding.leading_cause() == Cause::Autotune) return for_autotuning(given, detail);
  const CompilerFixes& compiler = compiler_of(given, detail);
  if (detail.repetition == Repetition::Once) return for_first_compilation(given, compiler);
  const Fix::Parameters how = {{"how", std::string(compiler.how)}};
  // A warm-up is no use against work that is done again on the same shapes.
  if (detail.repetition == Repetition::SameShapes && compiler.for_same_shapes != "pad-shapes")
    return {{compiler.for_same_shapes, given.cost(), how}};
  Fixes fixes = {{compiler.for_new_shapes, given.cost(), how}, warm_up_shapes(given)};
  if (given.speaks("PyTorch") && detail.owner == "cuDNN" &&
      given.finding.kernel.find("_sdpa_") != std::string::npos)
    fixes.insert(fixes.begin(), {"no-cudnn-attention", given.cost()});
  return fixes;
}

// CUPTI's work on each node of a new graph has no record of its own.
Nanos untraced_graph_cost(const Subject& given) {
  return given.process.info.level == "full" ? scaled(given.cost(), 1 / kCuptiGraphSlowdown) : given.cost();
}

Fixes for_repeated_set_up(const Subject& given, const FirstCall& detail) {
  const bool is_same = detail.repetition == Repetition::SameShapes;
  // A framework makes graphs of the same kernels for each new shape, and cannot be told to update one.
  if (given.finding.leading_cause() == Cause::GraphSetup && !given.dialect.is_python) {
    return {is_same ? Fix("update-graph", scaled(untraced_graph_cost(given), 1 - kCostOfGraphUpdate))
                    : Fix("upload-graph-early", untraced_graph_cost(given))};
  }
  if (is_same && given.finding.leading_cause() != Cause::GraphSetup && !detail.owner.empty()) {
    const std::string_view own = detail.owner == "cuFFT" ? given.dialect.keep_plans : "";
    return {{"keep-plans",
             given.cost(),
             {{"library", detail.owner},
              {"how", own.empty() ? "Make each handle and plan once, and keep it"
                                  : "Keep its plans, and " + std::string(own)}}}};
  }
  // Padding changes every value of a transform.
  if (detail.owner == "cuFFT") return {warm_up_shapes(given)};
  return {{"pad-shapes", given.cost()}, warm_up_shapes(given)};
}

}  // namespace coldtrace::advice
