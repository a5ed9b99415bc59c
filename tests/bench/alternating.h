// Compares bursts of launches through the agent's wrapper with bursts straight into the driver.
#pragma once

#include <algorithm>
#include <vector>

// `time_burst(is_wrapped)` gives the time of one launch. Means over many bursts keep the cost of the rare
// launch that is sampled, and the median of those means leaves out the host's interruptions.
template <typename TimeBurst>
double added_by_wrapper(TimeBurst time_burst) {
  constexpr int kRounds = 40;
  std::vector<double> means(25);
  for (double& mean : means) {
    for (int round = 0; round < kRounds; ++round) {
      const double before = time_burst(false);
      const double wrapped = time_burst(true);
      mean += (wrapped - (before + time_burst(false)) / 2) / kRounds;
    }
  }
  std::sort(means.begin(), means.end());
  return means[means.size() / 2];
}
