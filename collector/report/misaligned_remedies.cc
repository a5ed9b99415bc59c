#include "collector/report/misaligned_remedies.h"

#include <fmt/format.h>

#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

constexpr std::string_view kCopyTheView =
    " Or, if the view's data never changes, copy it once with clone(), outside the loop.";

bool is_in_python(const Finding& finding) { return finding.site && finding.site->file.ends_with(".py"); }

// Rounding the pointer alone would make the kernel use other data, and run past the end.
std::string move_data(uint32_t alignment) {
  return fmt::format(
      "move that data to an offset that is a multiple of {} bytes, and enlarge its allocation to match",
      alignment);
}

std::string for_fault(const Fault& fault, const Misaligned& detail) {
  if (fault.needs != 0) return move_data(fault.needs) + "; or access it through a narrower type.";
  const std::string find = "run compute-sanitizer on the program to see the access itself.";
  return detail.pointers.empty() ? "check casts to wider types, in shared memory too; " + find
                                 : move_data(Fallback::kWantedBytes) + "; if it still fails, " + find;
}

std::string for_fallback(const Finding& finding, const Fallback& fallback) {
  const std::string elements = fmt::format("a multiple of {} elements", fallback.multiple);
  const bool is_product = fallback.operation == Fallback::Operation::MatrixProduct;
  const std::string pad = is_product ? fmt::format(
                                           "pad the matrices' rows with zeros to {}, the result's too (such "
                                           "as a vocabulary's size), and slice the result before it is used.",
                                           elements)
                                     : fmt::format(
                                           "make the normalised dimension {}. That changes the model, and so "
                                           "does padding, which shifts the mean and the variance.",
                                           elements);
  std::string realign =
      is_product
          ? fmt::format("lay each matrix out to start at {} ({} bytes).", elements, Fallback::kWantedBytes)
          : fmt::format("lay each tensor out to start at a multiple of {} bytes.", Fallback::kWantedBytes);
  if (is_in_python(finding)) realign += kCopyTheView;
  if (fallback.by_pointer == fallback.by_dimension) return realign + " Also " + pad;
  return fallback.by_pointer ? realign : pad;
}

std::string for_offset(const Finding& finding, const Misaligned& detail) {
  std::string fix =
      "round offsets up to 256 bytes where the block is divided up, and enlarge the block to match.";
  if (is_in_python(finding)) fix += kCopyTheView;
  if (!detail.measured) fix += " Then compare the kernel's time; many offsets cost nothing.";
  const std::string_view library = role_of(finding.site ? &*finding.site : nullptr).library;
  return library.empty()
             ? fix
             : fmt::format("{} If your own buffers are aligned, this is {}'s workspace, and needs no fix.",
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
