#include "collector/analysis/stats/estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

double mean_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// Relative to the mean, and summed.
double squared_deviations(const std::vector<double>& values) {
  const double mean = mean_of(values);
  double sum = 0;
  for (const double value : values) sum += mean > 0 ? std::pow(value / mean - 1, 2) : 0;
  return sum;
}

// It is widened as Student's t asks, since the spread of a few values is itself uncertain.
double error_of_mean(const std::vector<double>& values) {
  if (values.size() < 2) return 1;
  const auto count = static_cast<double>(values.size());
  return std::sqrt(squared_deviations(values) / (count - 1) / count) * (1 + 1.5 / (count - 1));
}

}  // namespace

Estimate Estimate::of(std::span<const RunSample> runs) {
  constexpr double kRunsOfKnownNoise = 3;  // what it counts for, against the runs at hand
  const auto count = static_cast<double>(runs.size());
  std::vector<double> values;
  double within = 0;
  double known = 0;
  for (const RunSample& run : runs) {
    values.push_back(std::max(run.value, 1e-9));
    within += run.error * run.error / count;
    known += run.run_noise * run.run_noise / count;
  }
  const double variance =
      ((within + known) * kRunsOfKnownNoise + squared_deviations(values)) / (kRunsOfKnownNoise + count - 1);
  return {mean_of(values), std::sqrt(variance / count), std::sqrt(within / count)};
}

BatchErrors batch_errors(std::span<const StepSeries::Bucket> buckets) {
  uint64_t steps = 0;
  for (const StepSeries::Bucket& bucket : buckets) steps += bucket.count;
  std::vector<double> times;
  std::vector<double> paces;
  StepSeries::Bucket batch;
  Nanos from = buckets.empty() ? 0 : buckets.front().sample.start;
  uint64_t seen = 0;
  for (const StepSeries::Bucket& bucket : buckets) {
    batch.add(bucket);
    seen += bucket.count;
    if (seen * policy::kBatches < (times.size() + 1) * steps) continue;
    const auto count = static_cast<double>(batch.count);
    times.push_back(batch.total / count);
    paces.push_back(static_cast<double>(batch.sample.end - std::exchange(from, batch.sample.end)) / count);
    batch = {};
  }
  std::vector<double> usual = times;
  std::ranges::sort(usual);
  usual.resize(usual.size() - usual.size() / 5);
  return {error_of_mean(times), error_of_mean(usual), error_of_mean(paces)};
}

}  // namespace coldtrace
