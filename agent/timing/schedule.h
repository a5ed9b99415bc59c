// Chooses which of a thread's launches are timed, within a fixed share of that thread's time.
#pragma once

#include <algorithm>

#include "agent/clock.h"
#include "common/hash.h"

namespace coldtrace::agent::timing {

// Most launches are skipped by a count. The rest are candidates: one that is favoured is taken, and of the
// others a few at random. Both the count and the choice are random, so neither can lock onto a loop's period.
class Schedule {
 public:
  // Call for each candidate.
  bool takes(uint64_t time, bool is_favoured) {
    // A pause between two requests earns nothing, or the next request would pay for it.
    earn(std::min(time - std::min(looked_at_, time), skipped_ * kLongestDispatch));
    looked_at_ = time;
    credit_ -= kCostOfCandidate;
    if (credit_ + 2 * kCostOfCandidate >= kMaxCredit) period_ = std::max(period_ * 0.9, 1.0);
    is_paid_by_reserve_ = is_favoured && extra_ > 0;
    if (is_favoured) {
      // Launches that cannot be timed stay favoured, and even looking at them costs something.
      if (credit_ <= 0) lengthen_period();
      return extra_ > 0 || credit_ > 0;
    }
    if (random_share() * period_ >= stride()) return false;
    if (credit_ > kMaxCredit / 2) return true;
    lengthen_period();
    return false;
  }

  // How many launches from now the next candidate is.
  uint32_t next_candidate(bool wants_each) {
    skipped_ = wants_each ? 1 : 1 + static_cast<uint32_t>(random_share() * (2 * stride() - 1));
    return static_cast<uint32_t>(skipped_);
  }

  void note_wait(uint64_t length) {
    earn(length);
    looked_at_ += length;
  }
  // For the sample that was last taken. Reading it later costs about as much again.
  void pay_for_sample(uint64_t cost) {
    (is_paid_by_reserve_ ? extra_ : credit_) -= static_cast<int64_t>(std::min(2 * cost, kDearestSample));
  }

 private:
  // Samples take one part in this many of the time. Favoured ones get more, until the reserve is used up.
  static constexpr uint64_t kRarity = 500;
  static constexpr uint64_t kRarityOfFavoured = 50;
  static constexpr int64_t kReserve = 20 * kMillisecond;
  // So much can be spent at once.
  static constexpr int64_t kMaxCredit = 160 * kMicrosecond;
  static constexpr int64_t kCostOfCandidate = 50;
  // A thread that was preempted in a sample must not go without for long.
  static constexpr uint64_t kDearestSample = 100 * kMicrosecond;
  static constexpr uint64_t kLongestDispatch = 250 * kMicrosecond;
  static constexpr double kCandidatesForSample = 8;
  static constexpr double kLongestPeriod = 16384;

  double random_share() { return static_cast<double>(mix(++draws_ + looked_at_) >> 11) * 0x1p-53; }
  double stride() const { return std::max(period_ / kCandidatesForSample, 1.0); }
  void lengthen_period() { period_ = std::min(period_ * 1.25, kLongestPeriod); }
  void earn(uint64_t time) {
    credit_ = std::min(credit_ + static_cast<int64_t>(time / kRarity), kMaxCredit);
    const int64_t extra = std::min(
        {static_cast<int64_t>(time / kRarityOfFavoured), kMaxCredit - extra_, kReserve - reserve_used_});
    extra_ += extra;
    reserve_used_ += extra;
  }

  int64_t credit_ = kMaxCredit;
  int64_t extra_ = kMaxCredit;
  int64_t reserve_used_ = 0;
  bool is_paid_by_reserve_ = false;
  double period_ = 1;  // launches for each random sample
  uint64_t skipped_ = 1;
  uint64_t looked_at_ = 0;
  uint64_t draws_ = 0;
};

}  // namespace coldtrace::agent::timing
