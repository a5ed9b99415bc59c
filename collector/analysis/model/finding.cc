#include "collector/analysis/model/finding.h"

#include "collector/events/base_name.h"

namespace coldtrace {
namespace {

std::string line_or_call_of(const Finding& finding) {
  if (!finding.site || finding.site->line == 0) return finding.api;
  return base_name(finding.site->file) + ":" + std::to_string(finding.site->line);
}

std::vector<std::string> subject_of(const Finding& finding, Cause family) {
  if (const auto* first = std::get_if<FirstCall>(&finding.detail)) {
    if (family == Cause::DriverInit) return {};
    // At start-up, all the work of one library or compiler is one finding, whichever line was the worst.
    const bool by_line = finding.after_warmup || family == Cause::Unknown;
    return {first->owner, base_name(first->binary), first->recompiled,
            by_line ? line_or_call_of(finding) : ""};
  }
  if (const auto* spike = std::get_if<Spike>(&finding.detail)) {
    return {spike->shift ? "shift" : "", spike->is_noise ? "noise" : "",
            spike->late_peer ? "peer" + std::to_string(spike->late_peer->rank.value_or(0)) : "",
            occurs_anywhere(family) || spike->is_noise ? "" : line_or_call_of(finding)};
  }
  if (std::holds_alternative<Bottleneck>(finding.detail)) return {};
  if (std::holds_alternative<Hang>(finding.detail)) return {line_or_call_of(finding)};
  return {line_or_call_of(finding), std::holds_alternative<Misaligned>(finding.detail) ? finding.kernel : ""};
}

}  // namespace

Nanos Finding::time_in(Interval interval) const {
  Nanos time = 0;
  const auto add = [&](const std::vector<Interval>& moments) {
    for (const Interval one : moments) time += overlap(one, interval);
  };
  if (const auto* first = std::get_if<FirstCall>(&detail))
    add(first->moments.empty() ? std::vector{moment()} : first->moments);
  const auto* spike = std::get_if<Spike>(&detail);
  if (spike == nullptr) return time;
  if (spike->occurrences == nullptr) {
    add(spike->moments);
  } else {
    for (const Spike::Occurrence& one : *spike->occurrences) time += overlap(one.stall, interval);
  }
  return time;
}

Cause family_of(Cause cause) {
  if (cause == Cause::ContextCreate) return Cause::DriverInit;
  return cause == Cause::FunctionLoad || cause == Cause::DeviceRuntime ? Cause::ModuleLoad : cause;
}

std::string key_of(const Finding& finding) {
  const Cause family = finding.starts_cuda() ? Cause::DriverInit : family_of(finding.leading_cause());
  std::string key = std::string(kind_name(finding)) + "/" + std::string(traits_of(family).name) +
                    (finding.after_warmup ? "/warm" : "/start");
  for (const std::string& part : subject_of(finding, family)) {
    if (!part.empty()) key.append("/").append(part);
  }
  return key;
}

std::string unique_key_of(const Finding& finding, const std::vector<Finding>& all) {
  const std::string key = key_of(finding);
  size_t number = 1;
  for (const Finding& other : all) {
    if (&other == &finding) break;
    number += other.process == finding.process && other.detail.index() == finding.detail.index() &&
                      key_of(other) == key
                  ? 1
                  : 0;
  }
  return number == 1 ? key : key + "#" + std::to_string(number);
}

}  // namespace coldtrace
