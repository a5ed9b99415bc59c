#include "collector/analysis/job/late_rank.h"

#include <numeric>

#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

constexpr auto kCollective = static_cast<size_t>(Category::Collective);

// With the late rank first.
class Ranks {
 public:
  Ranks(const Job& job, const Report& report) : report_(report) {
    std::ranges::copy_if(job.processes, std::back_inserter(ranks_), [&](size_t index) {
      const std::optional<StepSummary>& steps = report.processes[index].steps;
      return steps && steps->timed >= policy::kSteadySteps && total(steps->usual) > 0;
    });
    std::ranges::stable_sort(ranks_, {}, [this](size_t index) { return share(index, kCollective); });
  }

  static Nanos total(const Budget& budget) { return std::reduce(budget.begin(), budget.end()); }
  const std::vector<size_t>& all() const { return ranks_; }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only ranks with steps are kept.
  const StepSummary& steps(size_t index) const { return *report_.processes[index].steps; }
  Nanos step() const { return total(steps(ranks_.front()).usual); }
  // Ranks may cut their steps differently, so times are compared as shares of the first one's.
  Nanos time(size_t index, size_t category) const { return scaled(step(), share(index, category)); }
  Nanos usual_time(size_t category) const {
    std::vector<Nanos> times;
    for (const size_t index : std::span(ranks_).subspan(1)) times.push_back(time(index, category));
    return lower_median(std::move(times));
  }

 private:
  double share(size_t index, size_t category) const {
    return ratio(steps(index).usual[category], total(steps(index).usual));
  }

  const Report& report_;
  std::vector<size_t> ranks_;
};

bool shares_its_gpu(size_t index, const Job& job, const Report& report) {
  const auto gpus_of = [&](size_t process) {
    const ProcessSummary& one = report.processes[process];
    std::set<std::string> gpus;
    for (const uint32_t device : one.devices_used) {
      if (!one.info.address_of(device).empty())
        gpus.insert(one.info.fact("host") + " " + one.info.address_of(device));
    }
    return gpus;
  };
  const std::set<std::string> own = gpus_of(index);
  return !own.empty() && std::ranges::any_of(job.processes, [&](size_t other) {
    return other != index && gpus_of(other) == own;
  });
}

// Empty if none stands out.
std::optional<size_t> category_that_differs(const Ranks& ranks, bool shares_gpu) {
  const auto excess = [&](size_t category) {
    return ranks.time(ranks.all().front(), category) - ranks.usual_time(category);
  };
  // Ranks on one GPU take turns, so the kernels of whichever is later run longer, beside the others' waits.
  const auto is_blurred = [shares_gpu](size_t category) { return shares_gpu && category < kCollective; };
  std::optional<size_t> best;
  for (size_t category = 0; category < kCategoryNames.size(); ++category) {
    const double least = is_blurred(category) ? policy::kSeriousShareOfStep
                         : shares_gpu         ? policy::kLargeShare
                                              : 0;
    if (category == kCollective || ratio(excess(category), ranks.step()) <= least) continue;
    if (!best ||
        std::pair(!is_blurred(category), excess(category)) > std::pair(!is_blurred(*best), excess(*best)))
      best = category;
  }
  return best;
}

// The line of that category at which it spends most beyond what a typical rank does there.
std::optional<Site> line_that_differs(const StepSummary& late, const StepSummary& typical,
                                      Category category) {
  std::optional<Site> best;
  Nanos most = 0;
  for (const StepSummary::Line& line : late.lines) {
    if (line.category != (category == Category::Blocked ? Category::Host : category)) continue;
    Nanos extra = line.time;
    for (const StepSummary::Line& other : typical.lines)
      extra -= may_be_same_statement(&line.site, &other.site) ? other.time : 0;
    if (extra > most) best = line.site;
    most = std::max(most, extra);
  }
  return best;
}

}  // namespace

void find_late_rank(const Job& job, const Arrivals& arrivals, Report& report) {
  const Ranks ranks(job, report);
  if (ranks.all().size() < 2) return;
  const size_t index = ranks.all().front();
  const Nanos others_wait = ranks.usual_time(kCollective);
  const Nanos gain = others_wait - ranks.time(index, kCollective);
  if (ratio(gain, ranks.step()) < policy::kLargeShare) return;
  const std::optional<size_t> category = category_that_differs(ranks, shares_its_gpu(index, job, report));
  if (!category) return;
  Bottleneck::Late late{.category = static_cast<Category>(*category),
                        .own = ranks.time(index, *category),
                        .others = ranks.usual_time(*category),
                        .waiting_ranks = ranks.all().size() - 1,
                        .clock_error = job.clock_error};
  if (const auto lateness = arrivals.lateness.find(index); lateness != arrivals.lateness.end()) {
    if (lateness->second <= job.clock_error) return;
    late.arrives_after = lateness->second;
  }

  for (const size_t other : std::span(ranks.all()).subspan(1)) {
    if (!policy::is_most(others_wait - ranks.time(other, kCollective), gain)) break;
    late.also_late.push_back(report.processes[other].as_peer());
    --late.waiting_ranks;
  }

  const StepSummary& steps = ranks.steps(index);
  const Nanos lost = gain * static_cast<Nanos>(steps.timed);
  const Bottleneck detail{.step = ranks.step(), .gain = gain, .is_upper_bound = true, .late = late};
  const std::optional<Nanos> warm = report.processes[index].warm_since;
  Finding finding{
      .detail = detail,
      .severity = detail.share() >= policy::kSeriousShareOfStep ? Severity::Warning : Severity::Info,
      .process = index,
      .site = line_that_differs(steps, ranks.steps(ranks.all()[ranks.all().size() / 2]), late.category),
      .count = steps.timed,
      .lost = lost,
      .worst = gain,
      .typical = gain,
      .first_at = warm.value_or(report.processes[index].first_at),
      .after_warmup = warm.has_value(),
      .causes = {{Cause::LateRank, lost, late.arrives_after.has_value()}}};
  const std::set<size_t> members(job.processes.begin(), job.processes.end());
  std::erase_if(report.findings, [&](const Finding& other) {
    if (!std::holds_alternative<Bottleneck>(other.detail) || !members.contains(other.process)) return false;
    const Category its_own = traits_of(other.leading_cause()).category;
    return (its_own == Category::Collective && policy::is_most(gain, other.worst)) ||
           (other.process == index && its_own == late.category);
  });
  report.findings.push_back(std::move(finding));
}

}  // namespace coldtrace
