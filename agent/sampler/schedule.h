// Decides when a thread is sampled: at a steady rate, each time that an unusual gap has doubled, and when
// Python is in an unusual state in a gap.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "agent/clock.h"
#include "common/hash.h"
#include "proto/ring.h"

namespace coldtrace::agent::sampler {

class Schedule {
 public:
  // Give it each look at the thread's writer. `position` stands for the last call, and is the same in every
  // step. True if the thread has begun a call since the last look.
  bool observe(uint64_t last_call, uint32_t position, bool in_call, uint64_t time) {
    const bool has_moved = last_call != last_call_;
    if (has_moved || in_call) {
      gap_start_ = in_call ? time : last_call;
      octave_ = 0;
      python_wait_ = 0;
    }
    last_call_ = last_call;
    const auto octave = static_cast<uint32_t>(std::bit_width((time - gap_start_) / kMillisecond));
    is_gap_due_ = std::exchange(octave_, octave) < octave &&
                  (is_rare(uint64_t{position} << 8 | octave) || time - gap_start_ >= kAlwaysRare);
    return has_moved;
  }

  // Follows `observe` in a gap, since a short wait can hide in a gap of the usual length. `wait` stands for
  // another thread that has the GIL, or for the place at which this one gave it up, or is 0.
  void observe_python(uintptr_t wait) {
    if (wait != 0 && std::exchange(python_wait_, wait) != wait && is_rare(wait)) is_gap_due_ = true;
  }

  // Beyond this range, the gap's own samples show any wait that matters.
  bool may_hide_wait(uint64_t time) const {
    return time >= gap_start_ + 2 * kMillisecond && time < gap_start_ + kAlwaysRare;
  }

  // True if the thread has begun no call for so long that only a change is worth recording.
  bool is_quiet(uint64_t time) const { return time > last_call_ + kSecond; }

  // Gaps under `least_gap` get only the steady samples.
  std::optional<ring::SampleTrigger> due(uint64_t time, uint64_t least_gap) const {
    if (is_gap_due_ && !is_quiet(time) && time >= gap_start_ + least_gap) return ring::SampleTrigger::Gap;
    return time >= steady_due_at_ ? std::optional(ring::SampleTrigger::Steady) : std::nullopt;
  }

  void note_steady_sample(uint64_t time, uint64_t interval) {
    constexpr uint64_t kQuietSlowdown = 4;
    steady_due_at_ = time + interval * (is_quiet(time) ? kQuietSlowdown : 1);
  }

 private:
  static constexpr uint64_t kAlwaysRare = 64 * kMillisecond;

  // Counts this gap among those of its kind. The first few are sampled, more of them if it is long, and then
  // ever fewer, so that the gaps of every step leave the budget to the stalls.
  bool is_rare(uint64_t kind) {
    constexpr uint32_t kFirstFew = 4;
    constexpr uint8_t kRarest = 128;
    uint8_t& count = counts_[mix(kind) % counts_.size()];
    count = count == kRarest ? kRarest / 2 + 1 : count + 1;
    return count <= std::max(kFirstFew, 2 * octave_) || std::has_single_bit(count);
  }

  uint64_t last_call_ = 0;  // its start: the writer does not tell its end
  uint64_t gap_start_ = 0;
  uint32_t octave_ = 0;        // of the gap's length in milliseconds
  uintptr_t python_wait_ = 0;  // the last that was seen in this gap
  bool is_gap_due_ = false;
  uint64_t steady_due_at_ = 0;
  std::array<uint8_t, 1024> counts_{};
};

}  // namespace coldtrace::agent::sampler
