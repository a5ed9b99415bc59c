#include "collector/fix/gain.h"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {

Gain Gain::of(std::span<const Nanos> without, std::span<const Nanos> with) {
  const size_t pairs = std::min(without.size(), with.size());
  const auto count = static_cast<double>(pairs);
  double before = 0;
  double mean = 0;
  for (size_t pair = 0; pair < pairs; ++pair) {
    before += static_cast<double>(without[pair]) / count;
    mean += static_cast<double>(without[pair] - with[pair]) / count;
  }
  double squares = 0;
  for (size_t pair = 0; pair < pairs; ++pair)
    squares += std::pow(static_cast<double>(without[pair] - with[pair]) - mean, 2);
  // One or two pairs say next to nothing of their own spread, so the known noise of a start-up stands in.
  double margin = policy::kConfidence * policy::kStartupRunNoise *
                  std::sqrt((before * before + std::pow(before - mean, 2)) / count);
  if (pairs > 2)
    margin = quantile(boost::math::students_t(count - 1), 0.975) * std::sqrt(squares / (count - 1) / count);
  return {std::llround(before), std::llround(mean), std::llround(mean - margin), std::llround(mean + margin)};
}

Trend Gain::trend() const {
  if (low > 0) return Trend::Faster;
  if (high < 0) return Trend::Slower;
  return ratio(std::max(high, -low), before) < policy::kSeriousSlowdown - 1 ? Trend::Same : Trend::Unclear;
}

}  // namespace coldtrace
