#include "collector/view/gpu_load.h"

#include <cmath>
#include <span>

#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {

void GpuLoad::add_work(Interval work) {
  constexpr size_t kMaxWaiting = 65536;
  if (!std::exchange(is_measured_, true)) std::ranges::fill(busy_, 0);
  waiting_.push_back(work);
  if (waiting_.size() >= kMaxWaiting) count_first(kMaxWaiting / 2);
}

void GpuLoad::count_first(size_t count) {
  std::ranges::sort(waiting_, {}, &Interval::start);
  for (const Interval& work : std::span(waiting_).first(count)) {
    spread_over_bins({std::max(work.start, counted_until_), work.end}, extent_, busy_.size(),
                     [this](size_t bin, Nanos time) { busy_[bin] += time; });
    counted_until_ = std::max(counted_until_, work.end);
  }
  waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<ptrdiff_t>(count));
}

void GpuLoad::add_estimate(Interval step, Nanos busy) {
  if (is_measured_) return;
  spread_over_bins(step, extent_, busy_.size(), [&](size_t bin, Nanos time) {
    known_[bin] += time;
    busy_[bin] += scaled(time, ratio(busy, step.length()));
  });
}

std::vector<int> GpuLoad::finish() {
  count_first(waiting_.size());
  const Nanos width = bin_width(extent_, busy_.size());
  std::vector<int> shares;
  for (size_t bin = 0; bin < busy_.size(); ++bin) {
    const Nanos known = is_measured_ ? width : known_[bin];
    shares.push_back(2 * known < width ? -1
                                       : static_cast<int>(std::lround(
                                             1000 * std::clamp(ratio(busy_[bin], known), 0.0, 1.0))));
  }
  return std::ranges::all_of(shares, [](int share) { return share < 0; }) ? std::vector<int>() : shares;
}

}  // namespace coldtrace
