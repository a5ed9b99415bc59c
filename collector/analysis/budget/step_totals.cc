#include "collector/analysis/budget/step_totals.h"

#include <cmath>
#include <numeric>

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {

void StepTotals::add(const Unit& step, const Budget& budget) {
  times_.add(step.time());
  histogram_.add(step.time());
  for (size_t category = 0; category < budget.size(); ++category) budget_[category] += budget[category];
  span_ = {std::min(span_.start, step.interval.start), std::max(span_.end, step.interval.end)};
  idle_ += step.interval.length() - step.time();
  gpu_busy_ += step.gpu_busy();
  sampled_ = {sampled_.time + step.sampled.time, sampled_.error + step.sampled.error};
  only_waited_for_ += step.only_waited_for;
  sampled_steps_ += step.has(Operation::kSampled) ? 1 : 0;
  is_untimed_ = step.has(Operation::kUntimed);
}

void StepTotals::describe(StepSummary& summary, bool in_turn) const {
  summary.timed = times_.count();
  summary.p50 = times_.at(0.5);
  summary.p99 = times_.at(0.99);
  summary.p999 = times_.at(0.999);
  summary.worst = times_.worst();
  times_.fill_evenly(summary.percentiles);
  // Slow steps come in bursts, so the sample is worth fewer independent ones than it has.
  const double independent = std::max(static_cast<double>(times_.count()) / policy::kStepsInBurst, 1.0);
  const double margin = policy::kConfidence * std::sqrt(0.99 * 0.01 / independent);
  summary.p99_range = {times_.at(0.99 - margin), times_.at(0.99 + margin)};
  summary.total = std::reduce(budget_.begin(), budget_.end());
  summary.budget = budget_;
  summary.span = span_.length();
  summary.idle = std::clamp<Nanos>(in_turn ? idle_ : summary.span - summary.total, 0, summary.span);
  if (!is_untimed_) summary.gpu_busy = std::clamp<Nanos>(gpu_busy_, 0, summary.span);
  if (is_untimed_ && policy::is_most(sampled_steps_, times_.count())) {
    const auto in_all_steps = [&](Nanos time) {
      return std::clamp<Nanos>(
          scaled(time, ratio(static_cast<Nanos>(times_.count()), static_cast<Nanos>(sampled_steps_))), 0,
          summary.span);
    };
    summary.gpu_busy = in_all_steps(sampled_.time);
    // In a wait that nothing explains, the GPU may have served another process.
    summary.sampled_gpu_busy = {in_all_steps(sampled_.time - std::max(sampled_.error, only_waited_for_)),
                                in_all_steps(sampled_.time + sampled_.error)};
  }
  summary.histogram = histogram_;
}

}  // namespace coldtrace
