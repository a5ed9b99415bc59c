#include "collector/analysis/alignment/host_times.h"

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxThreads = 4096;
constexpr size_t kMaxLaunches = 1024;  // in a sequence
constexpr size_t kMaxSequences = 128;

}  // namespace

void HostTimes::observe(const Call& call, const std::optional<Work>& work, std::optional<Nanos> sampled) {
  if (submitted_.size() > kMaxThreads) submitted_.clear();
  Submitted& submitted = submitted_[call.thread];
  if (call.submits_work()) {
    KernelTimes::Variant* variant = work ? times_.count(call, *work, 0) : nullptr;
    if (variant != nullptr && sampled) times_.add_time(*variant, work->scalars, *sampled, true);
    ++submitted.count;
    submitted.last_at = call.end;
    submitted.waited_at_once = false;
    if (call.runs_kernels() &&
        (variant == nullptr || call.has(Call::kFirst) || submitted.launches.size() >= kMaxLaunches))
      submitted.can_be_timed = false;
    if (work && submitted.can_be_timed) {
      if (submitted.launches.empty()) submitted.first_at = call.end;
      submitted.launches.push_back({variant, work->shape, call.shape.threads(), work->scalars});
      submitted.key = make_key(submitted.key, work->shape, work->alignment);
    }
  } else if (call.start - submitted.last_at < policy::kMinSegment) {
    submitted.waited_at_once = true;
  }
  if (call.completes_wait()) add_time(std::exchange(submitted, {}), call.end);
}

void HostTimes::add_time(Submitted submitted, Nanos end) {
  if (!submitted.can_be_timed || submitted.launches.empty()) return;
  if (submitted.count == 1) {
    const Launch& only = submitted.launches[0];
    if (submitted.waited_at_once)
      times_.add_time(*only.variant, only.scalars.value_or(0), end - submitted.first_at);
  } else if (sequences_.size() < kMaxSequences || sequences_.contains(submitted.key)) {
    Sequence& sequence = sequences_[submitted.key];
    for (size_t index = 0; index < std::min(sequence.launches.size(), submitted.launches.size()); ++index) {
      if (sequence.launches[index].scalars != submitted.launches[index].scalars)
        submitted.launches[index].scalars.reset();
    }
    sequence.launches = std::move(submitted.launches);
    sequence.times.add(end - submitted.first_at);
  }
}

// True if all that differs is worse aligned. As in a graph, the launch with the most threads stands for all
// those.
bool HostTimes::differs_by(const KernelTimes::Variant& variant, bool is_fallback, const Sequence& sequence,
                           const Sequence& aligned) {
  if (aligned.launches.size() != sequence.launches.size()) return false;
  const Launch* largest = nullptr;
  for (size_t index = 0; index < sequence.launches.size(); ++index) {
    const Launch& own = sequence.launches[index];
    const Launch& other = aligned.launches[index];
    if (own.variant == other.variant && own.scalars == other.scalars) continue;
    const bool does_the_same = (own.shape == other.shape && own.scalars && own.scalars == other.scalars) ||
                               (is_fallback && own.variant == &variant);
    if (!does_the_same || lowest_alignment(*own.variant) >= lowest_alignment(*other.variant)) return false;
    if (largest == nullptr || own.threads > largest->threads) largest = &own;
  }
  return largest != nullptr && largest->variant == &variant;
}

std::optional<TimeComparison> HostTimes::compare_sequences(const KernelTimes::Variant& variant,
                                                           bool is_fallback) const {
  std::optional<TimeComparison> best;
  uint64_t best_support = policy::kMinLaunches - 1;
  for (const auto& [key, sequence] : sequences_) {
    if (sequence.times.count() <= best_support) continue;
    const auto launches = std::ranges::count(sequence.launches, &variant, &Launch::variant);
    if (launches == 0) continue;
    for (const auto& [other_key, aligned] : sequences_) {
      const uint64_t support = std::min(sequence.times.count(), aligned.times.count());
      if (support <= best_support || !differs_by(variant, is_fallback, sequence, aligned)) continue;
      best_support = support;
      best = compare(sequence.times, aligned.times, true);
      best->launches_in_sequence = launches;
    }
  }
  return best && !is_harmless(*best) ? best : std::nullopt;
}

}  // namespace coldtrace
