#include "collector/report/misaligned_remedies.h"

#include <fmt/format.h>

#include "collector/analysis/frameworks.h"

namespace coldtrace {
namespace {

constexpr std::string_view kCopyTheView = "copy the view once with clone(), outside the loop";

bool is_in_python(const Finding& finding) { return finding.site && finding.site->file.ends_with(".py"); }

std::string for_fault(const Fault& fault, const Misaligned& detail) {
  if (fault.needs != 0) {
    return fmt::format(
        "round that pointer's offset up to a multiple of {} bytes, or read it through a narrower type.",
        fault.needs);
  }
  const std::string find = "run compute-sanitizer on the program to see the access itself.";
  return detail.pointers.empty()
             ? "check casts to wider types, in shared memory too; " + find
             : "round that pointer's offset up to a multiple of 16 bytes; if it still fails, " + find;
}

std::string for_fallback(const Finding& finding, const Fallback& fallback) {
  const std::string elements = fmt::format("a multiple of {} elements", fallback.multiple);
  const bool is_product = fallback.operation == Fallback::Operation::MatrixProduct;
  const std::string pad = is_product ? fmt::format(
                                           "pad the matrices' row lengths to {}, the result's too (such as a "
                                           "vocabulary's size), and slice the result",
                                           elements)
                                     : fmt::format("make the normalised dimension {}", elements);
  std::string realign =
      is_product ? fmt::format("start each matrix at {} ({} bytes)", elements, Fallback::kWantedBytes)
                 : fmt::format("start each tensor at a multiple of {} bytes", Fallback::kWantedBytes);
  if (is_in_python(finding)) realign += fmt::format(", or {}", kCopyTheView);
  if (fallback.by_pointer == fallback.by_dimension) return fmt::format("{}; and {}.", realign, pad);
  return (fallback.by_pointer ? realign : pad) + ".";
}

std::string for_offset(const Finding& finding, const Misaligned& detail) {
  std::string fix = "round sub-allocation offsets up to 256 bytes";
  if (is_in_python(finding)) fix += fmt::format(", or {},", kCopyTheView);
  if (!detail.measured) fix += " and compare the kernel's time; many offsets cost nothing";
  if (fix.ends_with(',')) fix.pop_back();
  const std::string_view library = what_is_doing(finding.site ? &*finding.site : nullptr).library;
  return library.empty()
             ? fix + "."
             : fmt::format("{}. If your own buffers are aligned, this is {}'s workspace, and needs no fix.",
                           fix, library);
}

}  // namespace

std::string remedy(const Finding& finding, const Misaligned& detail, const ProcessSummary& /*process*/) {
  if (detail.fault) return for_fault(*detail.fault, detail);
  const std::string fix =
      detail.fallback ? for_fallback(finding, *detail.fallback) : for_offset(finding, detail);
  return detail.whole_graph ? fix + " For the kernel's own time, record with --graph-nodes." : fix;
}

}  // namespace coldtrace
