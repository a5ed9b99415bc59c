#include "collector/report/wording.h"

#include <fmt/format.h>

#include <algorithm>

#include "collector/report/first_call_wording.h"
#include "collector/report/kernel_name.h"
#include "collector/report/plain_text.h"
#include "collector/report/spike_wording.h"

namespace coldtrace {
namespace {

std::string title(const Finding& finding, const FirstCall& detail) {
  return first_call_title(finding, detail);
}

std::string title(const Finding& finding, const Misaligned& detail) {
  const std::string kernel = short_kernel_name(finding.kernel);
  if (!detail.measured) return fmt::format("Misaligned pointer: {}, cost not measured", kernel);
  return fmt::format("Misaligned pointer: {} is {:.1f}× slower", kernel, detail.classes.front().slowdown);
}

// "argument 0 lies 16 bytes", "arguments 0 and 1 lie 16 bytes", "arguments 0 and 2 (byte 8) lie 4 and 16
// bytes"
std::string describe(const std::vector<PointerArgument>& pointers) {
  const auto list = [](const std::vector<std::string>& items) {
    std::string text;
    for (size_t index = 0; index < items.size(); ++index) {
      text += (index == 0 ? "" : index + 1 < items.size() ? ", " : " and ") + items[index];
    }
    return text;
  };
  std::vector<std::string> arguments;
  std::vector<std::string> offsets;
  for (const PointerArgument& pointer : pointers) {
    arguments.push_back(std::to_string(pointer.argument) +
                        (pointer.byte != 0 ? fmt::format(" (byte {})", pointer.byte) : ""));
    offsets.push_back(std::to_string(pointer.offset));
  }
  if (std::ranges::count(offsets, offsets.front()) == std::ssize(offsets)) offsets.resize(1);
  const bool one = pointers.size() == 1;
  return fmt::format("{} {} {} {} {}", one ? "argument" : "arguments", list(arguments), one ? "lies" : "lie",
                     list(offsets), list(offsets) == "1" ? "byte" : "bytes");
}

std::string pointer_evidence(const Finding& finding, const Misaligned& detail) {
  const bool several = detail.classes.size() > 1;
  std::string text = fmt::format("{} past a 256-byte boundary in {} of {}", describe(detail.pointers),
                                 format_count(several ? detail.classes.front().launches : finding.count),
                                 counted(detail.launches, "launch", "launches"));
  if (detail.classes.empty()) {
    return text + fmt::format(", which are {:.0f}% of {}; no aligned launch to compare with",
                              100 * detail.share,
                              detail.without_device_times ? "all launches" : "the device time");
  }
  text += fmt::format(": {} against {}", format_time(finding.worst), format_time(detail.best.time));
  if (detail.without_device_times) text += ", from launch to the end of the wait";
  if (!detail.measured) return text + ", but too few launches did the same work to blame the pointer";
  for (size_t index = 1; index < detail.classes.size(); ++index) {
    text += fmt::format("{} {:.2f}× at {}-byte alignment", index == 1 ? "; also" : ",",
                        detail.classes[index].slowdown, detail.classes[index].alignment);
  }
  return text;
}

}  // namespace

std::string_view kind_name(const Finding& finding) {
  static_assert(kKindNames.size() == std::variant_size_v<decltype(finding.detail)>);
  return kKindNames[finding.detail.index()];
}

std::string_view severity_name(Severity severity) {
  constexpr std::array<std::string_view, 3> kNames = {"info", "warning", "error"};
  return kNames[static_cast<size_t>(severity)];
}

std::string_view cause_name(Cause cause) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"driver-init", "context-create", "module-load",    "function-load",  "ptx-jit",      "host-compile",
       "autotune",    "library-init",   "stack-growth",   "device-runtime", "graph-setup",  "preempted",
       "interrupts",  "cpu-quota",      "page-faults",    "python-gc",      "host-busy",    "host-blocked",
       "host-cold",   "allocation",     "pageable-copy",  "queue-full",     "other-thread", "slow-call",
       "gpu-shared",  "gpu-clocks",     "managed-memory", "peer-wait",      "device-slow",  "pointer-offset",
       "tracer",      "unknown"});
  static_assert(kNames.size() == kCauses);
  return kNames[static_cast<size_t>(cause)];
}

std::string title_of(const Finding& finding) {
  return std::visit([&](const auto& detail) { return title(finding, detail); }, finding.detail);
}

std::string place_of(const Site& site) {
  std::string place;
  if (!site.function.empty() && site.function != "<module>") place = short_kernel_name(site.function) + " ";
  place += base_name(site.file);
  if (site.line != 0 || site.offset != 0)
    place += site.line != 0 ? fmt::format(":{}", site.line) : fmt::format("+{:#x}", site.offset);
  return place;
}

std::string place_of(const Finding& finding) {
  std::string place = finding.site ? place_of(*finding.site) : "";
  if (!finding.phase.empty()) place += fmt::format("{}in \"{}\"", place.empty() ? "" : ", ", finding.phase);
  return place;
}

std::string evidence_for(const Finding& finding, const CauseShare& share, const ProcessInfo& info) {
  if (share.cause == Cause::Tracer) return "coldtrace's own work, which an untraced run does not have";
  if (const auto* spike = std::get_if<Spike>(&finding.detail)) return evidence(finding, *spike, share.cause);
  if (const auto* wake = std::get_if<IdleWake>(&finding.detail)) return evidence(finding, *wake, share.cause);
  if (const auto* sync = std::get_if<HiddenSync>(&finding.detail))
    return evidence(finding, *sync, share.cause);
  if (const auto* misaligned = std::get_if<Misaligned>(&finding.detail))
    return pointer_evidence(finding, *misaligned);
  return first_call_evidence(finding, std::get<FirstCall>(finding.detail), share.cause, info);
}

std::vector<std::string> notes_on(const Finding& finding, const ProcessSummary& process) {
  if (const auto* spike = std::get_if<Spike>(&finding.detail)) return notes(finding, *spike, process);
  if (const auto* wake = std::get_if<IdleWake>(&finding.detail)) return notes(*wake);
  const auto* detail = std::get_if<FirstCall>(&finding.detail);
  return detail != nullptr ? first_call_notes(*detail) : std::vector<std::string>();
}

std::string call_name(const Finding& finding) { return finding.api.empty() ? "a call" : finding.api; }

const Device* device_of(const Finding& finding, const ProcessSummary& process) {
  const std::vector<Device>& devices = process.info.devices;
  const uint32_t ordinal =
      finding.device.value_or(process.devices_used.empty() ? 0 : *process.devices_used.begin());
  const auto found = std::ranges::find(devices, ordinal, &Device::ordinal);
  return found != devices.end() ? &*found : nullptr;
}

}  // namespace coldtrace
