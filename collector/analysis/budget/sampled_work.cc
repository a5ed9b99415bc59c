#include "collector/analysis/budget/sampled_work.h"

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {

void SampledWork::add_launch(size_t index) {
  Operation& one = operations_[index];
  const Nanos start = std::max(ends_at_, one.call.end);
  if (start > ends_at_) busy_since_ = index;
  streams_.add(one.stream, start > ends_at_);
  one.work.run = one.device_busy = one.sampled.time;
  one.computing = one.category == Category::Gpu ? one.device_busy : 0;
  one.work.delay = policy::kBetweenKernels;
  one.device_end = ends_at_ = std::min(start + policy::kBetweenKernels + one.device_busy, kLatestTime);
}

// Kernels in different streams may have run side by side.
void SampledWork::shorten_to(Nanos end, size_t wait) {
  const auto latest = std::span(operations_).subspan(busy_since_, wait - busy_since_);
  Nanos busy = 0;
  for (const Operation& one : latest) busy += one.has(Operation::kRunsKernels) ? one.device_busy : 0;
  const double kept = ratio(std::max<Nanos>(busy - (ends_at_ - end), 0), busy);
  for (Operation& one : latest) {
    if (!one.has(Operation::kRunsKernels)) continue;
    one.device_busy = scaled(one.device_busy, kept);
    one.computing = std::min(one.computing, one.device_busy);
    one.device_end = std::min(one.device_end, end);
  }
  ends_at_ = end;
}

// Without device times, a wait's or a copy's whole length is in `device_busy`.
void SampledWork::add_wait(size_t index) {
  Operation& one = operations_[index];
  const Nanos length = std::exchange(one.device_busy, 0);
  if (!one.has(Operation::kWaits) && length < policy::kBriefCopyCall) {
    one.host_time.in_call += length;
    return;
  }
  const Nanos end = one.call.start + std::max<Nanos>(length - policy::kWakeLatency, 0);
  if (ends_at_ > one.call.start + length && one.has(Operation::kWaits) && !one.has(Operation::kOpensStep) &&
      streams_.are_awaited_in(one.stream))
    shorten_to(one.call.start + length, index);
  one.device_busy = std::max<Nanos>(end - std::max(ends_at_, one.call.start), 0);
  one.host_time.in_call += one.call.start + length - end;
  if (one.has(Operation::kSubmits)) {
    one.host_time.in_call += one.device_busy;
    one.device_end = one.call.end;
    one.category = Category::Copy;
  } else if (has_large_copy_ && one.category == Category::Gpu) {
    one.category = Category::Copy;
  }
  ends_at_ = std::max(ends_at_, end);
  has_large_copy_ = false;
}

// Host time holds the loop up only while the GPU has no work. Without device times, segments hold all of it.
void SampledWork::mark_hidden_time(Interval earlier_work, Unit& step) const {
  if (step.segments.empty()) return;
  std::vector<Interval> work{earlier_work};
  for (const Operation& one : operations_) {
    if (one.has(Operation::kRunsKernels)) work.push_back({one.device_end - one.device_busy, one.device_end});
  }
  std::erase_if(work, [](Interval one) { return one.length() <= 0; });
  IntervalSet busy;
  busy.add(std::move(work));
  for (Segment& segment : step.segments) segment.beside_sampled = busy.covered(segment.interval);
}

std::span<const Operation> SampledWork::lay_out(std::span<const Operation> operations, Unit& step) {
  const auto known = static_cast<uint64_t>(
      std::ranges::count_if(operations, [](const Operation& one) { return one.sampled.time > 0; }));
  if (known == 0 || !policy::is_nearly_all(known, step.launches)) return operations;
  operations_.assign(operations.begin(), operations.end());
  busy_since_ = 0;
  const Interval earlier_work{step.interval.start, ends_at_};
  for (size_t index = 0; index < operations_.size(); ++index) {
    const Operation& one = operations_[index];
    if (one.has(Operation::kRunsKernels)) {
      // At most: the budget takes only the time that nothing else explains.
      step.starved += one.call.end > ends_at_ ? policy::kBackToBack : 0;
      add_launch(index);
    } else {
      has_large_copy_ = has_large_copy_ || (one.has(Operation::kSubmits) && one.bytes >= policy::kLargeCopy);
      add_wait(index);
    }
  }
  step.flags |= Operation::kSampled;
  mark_hidden_time(earlier_work, step);
  for (const Operation& one : operations_) {
    step.sampled.time += one.device_busy;
    step.sampled.error += one.sampled.error;
    if (!one.has(Operation::kRunsKernels) && one.category != Category::Copy)
      step.only_waited_for += one.device_busy;
    step.work.run += one.has(Operation::kRunsKernels) ? one.device_busy : 0;
  }
  return operations_;
}

}  // namespace coldtrace
