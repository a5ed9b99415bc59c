#include "collector/analysis/step_finder.h"

#include <algorithm>
#include <cmath>

#include "collector/analysis/cycles.h"

namespace coldtrace {
namespace {

constexpr size_t kLongestGroup = 32;  // segments in a step
constexpr size_t kGroupRepeats = 4;
constexpr size_t kLongestSequence = 2048;  // submissions in a step that has no wait
constexpr size_t kMarkWindow = 8 * kLongestSequence;
// A sequence that repeats this often is the loop. One that repeats less may be a model's layers.
constexpr size_t kConvincingRepeats = 128;
constexpr size_t kFewRepeats = 8;

template <typename Units>
Step take_step(Units& units, size_t length, StepStyle style) {
  const auto end = units.begin() + static_cast<ptrdiff_t>(length);
  const auto kernel = std::find_if(units.begin(), end, [](const auto& unit) { return unit.is_kernel; });
  const auto leader = kernel != end ? kernel : units.begin();
  Step step{{units.front().interval.start, std::prev(end)->interval.end},
            make_key(leader->key, length),
            kernel != end ? style : StepStyle::CopiesOnly,
            leader->place};
  for (; length > 0; --length, units.pop_front()) step.load.add(units.front().load);
  return step;
}

}  // namespace

void StepFinder::submitted(const Call& call, const Load& load, uint64_t waits_so_far) {
  if (waited_until_ != 0) {
    close_segment(call.start);
  } else if (!marks_.empty()) {
    marks_.back().interval.end = call.start;
  }
  ++submissions_;
  has_failed_poll_ = false;
  marks_.push_back({{call.start, call.end},
                    make_key(call.kind, call.subject),
                    call.runs_kernels(),
                    waits_so_far,
                    place_of(call),
                    load});
  if (marks_.size() >= kMarkWindow) {
    cut_segments(0);
    cutting_marks_ = true;
    cut_marks(marks_, kMarkWindow / 2);
  }
}

void StepFinder::waited(const Call& call) {
  has_failed_poll_ = has_failed_poll_ || call.result != 0 || call.repeats > 0;
  if (marks_.empty() || call.result != 0) return;
  if (call.kind != CallKind::Poll) {
    polls_since_blocking_ = 0;
  } else if (++polls_since_blocking_ < kManyPolls && !has_failed_poll_) {
    return;  // In a thread that blocks to wait, this is bookkeeping, such as an allocator's.
  }
  waited_until_ = call.end;
  ++own_waits_;
}

void StepFinder::finish() {
  if (!marks_.empty()) close_segment(std::max(waited_until_, marks_.back().interval.end));
  cut_segments(0);
}

bool StepFinder::holds_much_work(size_t marks) const {
  constexpr size_t kShortestLoop = 16;
  return marks >= kShortestLoop && 8 * marks > submissions_;
}

// A loop that never waits may still be broken by a few waits, as when it recompiles.
bool StepFinder::is_loop(const std::deque<Mark>& marks) const {
  if (2 * marks.size() > submissions_) return true;
  const std::deque<Mark> later(marks.begin() + std::ssize(marks) / 4, marks.end());
  const size_t length = find_repeat(later);
  return length != 0 && run_length(later, length, later.size()) >= kManyRepeats * length;
}

void StepFinder::close_segment(Nanos end) {
  waited_until_ = 0;
  if (std::exchange(cutting_marks_, false)) return cut_marks(marks_, 0);
  const auto kernel = std::ranges::find(marks_, true, &Mark::is_kernel);
  const Mark& leader = kernel != marks_.end() ? *kernel : marks_.front();
  Segment& segment = segments_.emplace_back(
      Segment{{marks_.front().interval.start, end}, leader.key, leader.is_kernel, leader.place});
  for (const Mark& mark : marks_) segment.load.add(mark.load);
  if (holds_much_work(marks_.size())) segment.marks.assign(marks_.begin(), marks_.end());
  marks_.clear();
  cut_segments(kLongestGroup * kGroupRepeats);
}

void StepFinder::cut_segments(size_t keep) {
  while (segments_.size() > keep) {
    if (holds_much_work(segments_.front().marks.size())) {
      std::deque<Mark> marks(segments_.front().marks.begin(), segments_.front().marks.end());
      if (is_loop(marks)) {
        cut_marks(marks, 0);
        segments_.pop_front();
        continue;
      }
    }
    emit_(take_step(segments_, find_group(), StepStyle::Waits));
  }
}

size_t StepFinder::find_group() {
  if (starts_much_like(segments_, loose_cycle_)) return loose_cycle_.size();
  // The last step before a checkpoint, say, where the group does not begin as the iteration does.
  size_t alike = 0;
  while (alike < std::min(loose_cycle_.size(), segments_.size()) &&
         segments_[alike].key == loose_cycle_[alike])
    ++alike;
  if (2 * alike > loose_cycle_.size()) return alike;
  if (starts_with(segments_, segment_cycle_)) return segment_cycle_.size();
  for (size_t length = 1; length <= kLongestGroup; ++length) {
    if (run_length(segments_, length, length * kGroupRepeats) < length * kGroupRepeats) continue;
    if (is_loop_with_an_extra(segments_, length)) break;
    remember_cycle(segments_, length, segment_cycle_);
    if (is_distinctive(segment_cycle_)) loose_cycle_ = segment_cycle_;
    return length;
  }
  for (size_t length = 1; length <= std::min(kLongestGroup, segments_.size() / kGroupRepeats); ++length) {
    remember_cycle(segments_, length, segment_cycle_);
    size_t repeats = 1;
    while (repeats < kGroupRepeats && starts_much_like(segments_, segment_cycle_, repeats * length))
      ++repeats;
    if (repeats < kGroupRepeats || !is_distinctive(segment_cycle_) ||
        is_loop_with_an_extra(segments_, length))
      continue;
    loose_cycle_ = segment_cycle_;
    return length;
  }
  segment_cycle_.clear();
  return 1;
}

void StepFinder::cut_marks(std::deque<Mark>& marks, size_t keep) {
  constexpr size_t kLongestSkip = 256;
  size_t misses = 0;
  while (marks.size() > keep) {
    if (!starts_with(marks, mark_cycle_)) remember_cycle(marks, find_repeat(marks), mark_cycle_);
    if (!mark_cycle_.empty()) {
      misses = 0;
      emit_(take_step(marks, mark_cycle_.size(), StepStyle::Repeats));
      continue;
    }
    // The search is costly, so it hurries through work that has no pattern.
    const size_t skip = std::min({1 + misses++ / 8, kLongestSkip, marks.size()});
    marks.erase(marks.begin(), marks.begin() + static_cast<ptrdiff_t>(skip));
  }
}

size_t StepFinder::find_repeat(const std::deque<Mark>& marks) const {
  constexpr size_t kFewestRepeats = 3;
  size_t best_length = 0;
  size_t best_run = 0;
  for (size_t length = 1; length <= std::min(kLongestSequence, marks.size() / kFewestRepeats); ++length) {
    const size_t run = run_length(marks, length, marks.size());
    if (run < length * kFewestRepeats || run <= best_run) continue;
    if (run < length * kFewRepeats && is_mostly_inner_loop(marks, length)) break;
    best_length = length;
    best_run = run;
    if (run >= length * kConvincingRepeats || run == marks.size()) break;
  }
  if (best_length == 0 || own_waits_ > 0) return best_length;

  // If another thread does the waiting, once for every few repeats, then those few are one step.
  const auto waits = static_cast<double>(marks[best_run - 1].waits_so_far - marks.front().waits_so_far);
  const double repeats =
      static_cast<double>(best_run) / static_cast<double>(best_length) / std::max(waits, 1.0);
  const double whole = std::round(repeats);
  const bool regular = waits >= 32 && whole >= 2 && std::abs(repeats - whole) < 0.05 * whole;
  return regular ? best_length * static_cast<size_t>(whole) : best_length;
}

}  // namespace coldtrace
