#include "collector/analysis/stats/step_series.h"

namespace coldtrace {

void StepSeries::Bucket::add(const Bucket& other) {
  if (other.count == 0) return;
  count += other.count;
  total += other.total;
  shortest = std::min(shortest, other.shortest);
  if (other.longest >= longest) longest_at = other.longest_at;
  longest = std::max(longest, other.longest);
  sample = other.sample;
  span = {std::min(span.start, other.span.start), std::max(span.end, other.span.end)};
  std::ranges::transform(parts, other.parts, parts.begin(), std::plus());
  gpu_busy += other.gpu_busy;
}

void StepSeries::add(Interval step, std::span<const Nanos, std::tuple_size_v<Parts>> parts, Nanos gpu_busy) {
  constexpr Nanos kMaxBuckets = 1024;
  if (buckets_.empty()) origin_ = step.start;
  // A step that is judged late may be from before the first one.
  const Nanos offset = std::max<Nanos>(step.start - origin_, 0);
  for (; offset >> width_bits_ >= kMaxBuckets; ++width_bits_) {
    std::vector<Bucket> wider((buckets_.size() + 1) / 2);
    for (size_t index = 0; index < buckets_.size(); ++index) wider[index / 2].add(buckets_[index]);
    buckets_ = std::move(wider);
  }
  const auto index = static_cast<size_t>(offset >> width_bits_);
  if (index >= buckets_.size()) buckets_.resize(index + 1);
  const Nanos time = step.length();
  Bucket one{1,  static_cast<double>(time),   time, time, step.start, step, step,
             {}, static_cast<float>(gpu_busy)};
  std::ranges::transform(parts, one.parts.begin(), [](Nanos part) { return static_cast<float>(part); });
  buckets_[index].add(one);
}

std::vector<StepSeries::Bucket> StepSeries::buckets() const {
  std::vector<Bucket> filled;
  std::ranges::copy_if(buckets_, std::back_inserter(filled), [](const Bucket& one) { return one.count > 0; });
  return filled;
}

}  // namespace coldtrace
