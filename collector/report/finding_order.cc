#include "collector/report/finding_order.h"

#include "collector/analysis/policy.h"

namespace coldtrace {

bool is_noise(const Finding& finding) {
  const auto* spike = std::get_if<Spike>(&finding.detail);
  return spike != nullptr && spike->is_noise;
}

bool is_minor_bottleneck(const Finding& finding) {
  return std::holds_alternative<Bottleneck>(finding.detail) && finding.severity == Severity::Info &&
         !finding.has(Cause::LateRank);
}

bool is_ordinary_startup(const Finding& finding, const Report& report) {
  const auto* first = std::get_if<FirstCall>(&finding.detail);
  if (first == nullptr || finding.after_warmup) return false;
  const WallTime& time = report.processes[finding.process].time;
  const bool is_removable = finding.leading_cause() == Cause::PtxJit || !first->recompiled.empty();
  const bool stands_out = finding.spread && finding.spread->stands_out &&
                          ratio(finding.lost, time.startup) >= policy::kLargeShare;
  return finding.severity == Severity::Info ||
         (!stands_out &&
          ratio(finding.lost, is_removable ? time.startup : time.total()) < policy::kLargeShare);
}

std::vector<const Finding*> findings_to_show(const Report& report, bool all) {
  constexpr size_t kMaxShown = 6;
  std::set<const Finding*> chosen;
  const auto fill = [&](size_t room, auto wanted) {
    for (const Finding& finding : report.findings) {
      if (all || (chosen.size() < room && !is_noise(finding) && !is_minor_bottleneck(finding) &&
                  !is_ordinary_startup(finding, report) && wanted(finding)))
        chosen.insert(&finding);
    }
  };
  fill(2, [](const Finding& one) { return one.severity == Severity::Error; });
  fill(chosen.size() + 1, [](const Finding& one) { return one.has(Cause::LateRank); });
  fill(2, [](const Finding& one) { return one.spread && one.spread->stands_out; });
  fill(kMaxShown - 2, [](const Finding& one) { return one.severity != Severity::Info && one.after_warmup; });
  // A cost that was not measured puts these last, however large it is.
  const auto is_misaligned = [](const Finding& one) {
    return std::holds_alternative<Misaligned>(one.detail);
  };
  const auto is_serious = [&](const Finding& one) {
    return is_misaligned(one) && one.severity != Severity::Info;
  };
  if (std::ranges::any_of(report.findings, is_serious)) {
    fill(kMaxShown - 1, is_serious);
  } else {
    fill(chosen.size() + 1, is_misaligned);
  }
  fill(kMaxShown, [](const Finding& one) { return one.severity != Severity::Info; });
  fill(kMaxShown / 2, [](const Finding& one) {
    const bool ours = !one.causes.empty() && one.causes[0].cause == Cause::Tracer;
    const bool slow_to_wake = std::holds_alternative<IdleWake>(one.detail) && one.worst >= 20 * kMicrosecond;
    return std::holds_alternative<Misaligned>(one.detail) || slow_to_wake ||
           (one.worst >= 2 * kMillisecond && !ours);
  });
  std::vector<const Finding*> ordered(chosen.begin(), chosen.end());
  std::ranges::stable_sort(ordered, std::greater(), [](const Finding* one) {
    return std::tuple(one->severity == Severity::Error, one->has(Cause::LateRank), one->severity,
                      one->after_warmup);
  });
  return ordered;
}

}  // namespace coldtrace
