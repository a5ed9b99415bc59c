// Fixes for misaligned pointers, and for the kernels that libraries fall back on.
#include "collector/report/advice/advisor.h"

namespace coldtrace::advice {
namespace {

Fixes for_fault(const Fault& fault, const Misaligned& detail) {
  const uint32_t bytes = fault.needs != 0 ? fault.needs : Fallback::kWantedBytes;
  Fixes fixes;
  if (!detail.pointers.empty() || fault.needs != 0)
    fixes.push_back({"align-data", std::nullopt, {{"bytes", std::to_string(bytes)}}});
  if (fault.needs == 0) fixes.emplace_back("find-access");
  return fixes;
}

Fixes realign(const Subject& given, const Misaligned& detail, uint32_t bytes) {
  const bool may_be_harmless = !detail.measured && !detail.fallback;
  Fixes fixes = {
      {"align-offsets",
       given.cost(),
       {{"bytes", std::to_string(bytes)},
        {"caveat",
         may_be_harmless ? "Then compare the kernel's time, since many offsets cost nothing." : ""}}}};
  if (!given.dialect.copy_view.empty())
    fixes.push_back(Fix("copy-view", given.cost(), {{"call", std::string(given.dialect.copy_view)}})
                        .only("if its data never changes"));
  return fixes;
}

Fixes for_fallback(const Subject& given, const Misaligned& detail, const Fallback& fallback) {
  // With neither flag, the arguments were not seen, and either may have forced it.
  Fixes fixes = fallback.by_pointer || !fallback.by_dimension ? realign(given, detail, Fallback::kWantedBytes)
                                                              : Fixes();
  if ((fallback.by_dimension || !fallback.by_pointer) &&
      fallback.operation == Fallback::Operation::MatrixProduct) {
    fixes.insert(fixes.begin() + (fallback.by_pointer ? 1 : 0),
                 {"pad-dimension", given.cost(), {{"elements", std::to_string(fallback.multiple)}}});
  }
  if (fixes.empty()) fixes.push_back(no_fix("is possible without changing the model's normalised dimension"));
  return fixes;
}

}  // namespace

Fixes for_misaligned(const Subject& given, const Misaligned& detail) {
  if (detail.fault) return for_fault(*detail.fault, detail);
  Fixes fixes = detail.fallback ? for_fallback(given, detail, *detail.fallback)
                                : realign(given, detail, kFullAlignment);
  if (detail.whole_graph)
    fixes.push_back(investigate("record with --graph-nodes, for the kernel's own time"));
  return fixes;
}

}  // namespace coldtrace::advice
