#include "collector/report/misaligned_wording.h"

#include <fmt/format.h>

#include "collector/report/kernel_name.h"
#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxListed = 4;

std::string listed(std::vector<std::string> items) {
  if (items.size() > kMaxListed + 1) {
    items[kMaxListed] = fmt::format("{} more", items.size() - kMaxListed);
    items.resize(kMaxListed + 1);
  }
  std::string text;
  for (size_t index = 0; index < items.size(); ++index)
    text += (index == 0 ? "" : index + 1 < items.size() ? ", " : " and ") + items[index];
  return text;
}

std::string bytes(std::vector<std::string> numbers) {
  if (std::ranges::count(numbers, numbers.front()) == std::ssize(numbers)) numbers.resize(1);
  return listed(numbers) + (listed(numbers) == "1" ? " byte" : " bytes");
}

// "arguments 0 and 2 (bytes 0 and 8) lie 4 bytes past a 256-byte boundary"
std::string describe(const std::vector<PointerArgument>& pointers) {
  std::map<uint16_t, std::vector<std::string>> places;
  std::vector<std::string> offsets;
  for (const PointerArgument& pointer : pointers) {
    places[pointer.argument].push_back(std::to_string(pointer.byte));
    offsets.push_back(std::to_string(pointer.offset));
  }
  std::vector<std::string> arguments;
  for (const auto& [argument, within] : places) {
    const std::string where = fmt::format(" ({} {})", within.size() == 1 ? "byte" : "bytes", listed(within));
    arguments.push_back(std::to_string(argument) + (listed(within) != "0" ? where : ""));
  }
  const bool one = arguments.size() == 1;
  return fmt::format("{} {} {} {} past a 256-byte boundary", one ? "argument" : "arguments",
                     listed(arguments), one ? "lies" : "lie", bytes(offsets));
}

std::string share_text(const Finding& finding, const Misaligned& detail) {
  const std::string percent = detail.share < 0.01 ? "under 1%" : fmt::format("{:.0f}%", 100 * detail.share);
  if (detail.without_device_times) return detail.whole_graph ? "inside graphs" : percent + " of all launches";
  return detail.whole_graph
             ? fmt::format("inside graphs that take {} of the device time", percent)
             : fmt::format("{} each and {} of the device time", format_time(finding.worst), percent);
}

std::string cost_text(const Finding& finding, const Misaligned& detail) {
  const bool several = detail.classes.size() > 1;
  std::string text =
      fmt::format("in {} of {}", format_count(several ? detail.classes.front().launches : finding.count),
                  counted(detail.launches, "launch", "launches"));
  if (detail.classes.empty()) {
    return fmt::format("{}: {}{}", text, share_text(finding, detail),
                       detail.fallback ? "" : "; no aligned launch to compare with");
  }
  text += fmt::format(": {}{} against {}", detail.whole_graph ? "its graph takes " : "",
                      format_time(finding.worst), format_time(detail.best.time));
  if (!detail.best_kernel.empty()) text += " for " + short_kernel_name(detail.best_kernel);
  if (detail.without_device_times)
    text += detail.in_sequence ? ", for all the launches since the previous wait"
                               : ", from launch to the end of the wait";
  if (detail.is_sampled) text += " (sampled)";
  if (!detail.measured) {
    return text + (detail.best_kernel.empty()
                       ? ", but too few launches did the same work to blame the pointer"
                       : ", which is aligned, but may not do the same work");
  }
  for (size_t index = 1; index < detail.classes.size(); ++index) {
    text += fmt::format("{} {:.2f}× at {}-byte alignment", index == 1 ? "; also" : ",",
                        detail.classes[index].slowdown, detail.classes[index].alignment);
  }
  return text;
}

std::string fallback_text(const Fallback& fallback, const std::vector<PointerArgument>& pointers) {
  const std::string choice =
      fallback.reads != 0 ? fmt::format("this kernel reads {} at a time, where the best read {}",
                                        bytes({std::to_string(fallback.reads)}), Fallback::kWantedBytes)
                          : "PyTorch falls back on this kernel when it cannot use vector loads";
  if (fallback.by_pointer) {
    return fmt::format("{}; {}{}", choice, describe(pointers),
                       fallback.by_dimension ? ", which would allow more, so a dimension is odd too," : "");
  }
  return choice + (fallback.by_dimension ? "; its pointers are aligned, so a dimension forced it,"
                                         : "; a pointer or a dimension forced it,");
}

std::string fault_text(const Fault& fault, const std::vector<PointerArgument>& pointers) {
  const std::string failure = fault.noticed_by + " failed with a misaligned address";
  if (pointers.empty())
    return failure +
           "; no argument breaks the alignment of its type, so a computed address, such as one from an odd "
           "row "
           "pitch, or a cast to a wider type is likely";
  if (fault.needs == 0) return fmt::format("{}; the likely cause: {}", failure, describe(pointers));
  return fmt::format("{}; {}, but {} needs {}-byte alignment", failure, describe(pointers), fault.type,
                     fault.needs);
}

std::string launches_text(const Fault& fault, bool lists_pointers) {
  std::vector<std::string> kernels;
  kernels.reserve(fault.launches.size());
  for (const Fault::Launch& launch : fault.launches) {
    kernels.push_back(
        (launch.kernel.empty() ? "a graph or kernel of unknown name" : short_kernel_name(launch.kernel)) +
        (launch.count > 1 ? fmt::format(" ({} times)", format_count(launch.count)) : "") +
        (lists_pointers && launch.alignment < Fallback::kWantedBytes
             ? fmt::format(" (with a pointer aligned to {})", bytes({std::to_string(launch.alignment)}))
             : ""));
  }
  return fmt::format("{} since the last good wait{}{}{}", counted(fault.count, "launch", "launches"),
                     kernels.empty() ? "" : ": ", listed(kernels),
                     fault.before_wait ? "; that wait may have been for another stream" : "");
}

}  // namespace

std::string title(const Finding& finding, const Misaligned& detail) {
  const std::string kernel = short_kernel_name(finding.kernel);
  if (detail.fault) {
    return kernel.empty() ? "Misaligned access: a kernel faulted"
                          : fmt::format("Misaligned access: {} {}faulted", kernel,
                                        detail.fault->needs != 0 ? "" : "probably ");
  }
  const std::string_view lead = detail.fallback ? "Fallback kernel" : "Misaligned pointer";
  if (detail.estimated_slowdown != 0)
    return fmt::format("{}: {} costs an estimated {}", lead, kernel, format_time(finding.lost));
  if (!detail.measured) return fmt::format("{}: {}, cost not measured", lead, kernel);
  const double slowdown = detail.classes.front().slowdown;
  return fmt::format("{}: {}{} is {:.{}f}× slower", lead,
                     detail.whole_graph   ? "the graph with "
                     : detail.in_sequence ? "the work with "
                                          : "",
                     kernel, slowdown, slowdown < 1.25 ? 2 : 1);
}

std::string evidence(const Finding& finding, const Misaligned& detail) {
  if (detail.fault) return fault_text(*detail.fault, detail.pointers);
  return (detail.fallback ? fallback_text(*detail.fallback, detail.pointers) : describe(detail.pointers)) +
         " " + cost_text(finding, detail);
}

std::vector<std::string> notes(const Misaligned& detail) {
  std::vector<std::string> lines;
  std::vector<std::string> offsets;
  for (const PointerArgument& pointer : detail.pointers) {
    if (pointer.from_start) offsets.push_back(format_count(*pointer.from_start));
  }
  if (!offsets.empty() && offsets.size() == detail.pointers.size()) {
    lines.push_back(fmt::format("that is {} from the start of {}", bytes(offsets),
                                offsets.size() == 1 ? "its allocation" : "each one's allocation"));
  }
  if (detail.other_kernels > 0) {
    lines.push_back("the cost is shared with " +
                    counted(detail.other_kernels, "other misaligned kernel", "other misaligned kernels") +
                    " in the graph");
  }
  if (detail.fallback && detail.fallback->similar_kernels > 0) {
    lines.push_back(fmt::format("likewise {}, as in a backward pass: another {:.0f}% of {}",
                                counted(detail.fallback->similar_kernels, "more kernel", "more kernels"),
                                100 * detail.fallback->similar_share,
                                detail.without_device_times ? "all launches" : "the device time"));
  }
  if (detail.estimated_slowdown != 0)
    lines.push_back(fmt::format("such kernels usually take about {}× as long as the best",
                                format_number(detail.estimated_slowdown)));
  if (detail.fault) lines.push_back(launches_text(*detail.fault, detail.pointers.empty()));
  return lines;
}

}  // namespace coldtrace
