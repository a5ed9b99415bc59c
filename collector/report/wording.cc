#include "collector/report/wording.h"

#include <fmt/format.h>

#include <algorithm>

#include "collector/events/base_name.h"
#include "collector/report/bottleneck_wording.h"
#include "collector/report/first_call_wording.h"
#include "collector/report/hang_wording.h"
#include "collector/report/kernel_name.h"
#include "collector/report/misaligned_wording.h"
#include "collector/report/plain_text.h"
#include "collector/report/spike_wording.h"
#include "common/unit_ranges.h"

namespace coldtrace {

std::string_view severity_name(Severity severity) {
  constexpr std::array<std::string_view, 3> kNames = {"info", "warning", "error"};
  return kNames[static_cast<size_t>(severity)];
}

std::string_view cause_name(Cause cause) { return traits_of(cause).name; }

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
  if (!finding.phase.empty() && finding.phase != kStepRange && finding.phase != kRequestRange)
    place += fmt::format("{}in \"{}\"", place.empty() ? "" : ", ", finding.phase);
  return place;
}

std::string evidence_for(const Finding& finding, const CauseShare& share, const ProcessInfo& info) {
  if (share.cause == Cause::Tracer)
    return std::string(info.is_imported() ? "the profiler" : "coldtrace") +
           "'s own work, which an untraced run does not have";
  if (const auto* spike = std::get_if<Spike>(&finding.detail)) return evidence(finding, *spike, share.cause);
  if (const auto* wake = std::get_if<IdleWake>(&finding.detail)) return evidence(finding, *wake, share.cause);
  if (const auto* sync = std::get_if<HiddenSync>(&finding.detail))
    return evidence(finding, *sync, share.cause);
  if (const auto* misaligned = std::get_if<Misaligned>(&finding.detail))
    return evidence(finding, *misaligned);
  if (const auto* bottleneck = std::get_if<Bottleneck>(&finding.detail))
    return evidence(finding, *bottleneck);
  if (const auto* hang = std::get_if<Hang>(&finding.detail)) return evidence(finding, *hang);
  return first_call_evidence(finding, std::get<FirstCall>(finding.detail), share.cause, info);
}

std::vector<std::string> notes_on(const Finding& finding, const ProcessSummary& process) {
  if (const auto* spike = std::get_if<Spike>(&finding.detail)) return notes(finding, *spike, process);
  if (const auto* wake = std::get_if<IdleWake>(&finding.detail)) return notes(*wake);
  if (const auto* misaligned = std::get_if<Misaligned>(&finding.detail)) return notes(*misaligned);
  if (const auto* bottleneck = std::get_if<Bottleneck>(&finding.detail))
    return notes(finding, *bottleneck, process);
  if (const auto* hang = std::get_if<Hang>(&finding.detail)) return notes(finding, *hang);
  const auto* detail = std::get_if<FirstCall>(&finding.detail);
  return detail != nullptr ? first_call_notes(*detail) : std::vector<std::string>();
}

std::string call_name(const Finding& finding) { return finding.api.empty() ? "a call" : finding.api; }

bool is_about_opencl(const Finding& finding, const ProcessInfo& info) {
  return !info.fact("opencl").empty() && !info.only_probed_opencl() && !finding.api.starts_with("cu");
}

const Device* device_of(const Finding& finding, const ProcessSummary& process) {
  const std::vector<Device>& devices = process.info.devices;
  const uint32_t ordinal =
      finding.device.value_or(process.devices_used.empty() ? 0 : *process.devices_used.begin());
  const auto found = std::ranges::find(devices, ordinal, &Device::ordinal);
  return found != devices.end() ? &*found : nullptr;
}

}  // namespace coldtrace
