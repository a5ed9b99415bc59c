#include "collector/serve/memory_budget.h"

#include <malloc.h>
#include <unistd.h>

namespace coldtrace {
namespace {

// A fresh start would free next to nothing of an analysis with fewer.
constexpr uint64_t kFewestEvents = 4096;
// Every client that is at work has a turn in that time.
constexpr Nanos kRound = 2 * kSecond;
constexpr Nanos kTrimInterval = kSecond;

}  // namespace

// Without shared pages, which are files and the programs' rings.
uint64_t MemoryBudget::resident() {
  const std::vector<std::string_view> pages = split(usage_.read());
  if (pages.size() < 3) return 0;
  return static_cast<uint64_t>(std::max<int64_t>(number_in(pages[1]) - number_in(pages[2]), 0)) *
         static_cast<uint64_t>(getpagesize());
}

void MemoryBudget::trim(Nanos now) {
  malloc_trim(0);
  trimmed_at_ = now;
  resident_after_trim_ = resident();
}

bool MemoryBudget::exceeds(Nanos now) {
  if (resident() <= limit_) return false;
  if (now < trimmed_at_ + kTrimInterval) return true;
  trim(now);
  return resident_after_trim_ > limit_;
}

bool MemoryBudget::is_exceeded(Nanos now) {
  const std::lock_guard lock(mutex_);
  return exceeds(now);
}

bool MemoryBudget::must_shrink(uint64_t events, Nanos now) {
  const std::lock_guard lock(mutex_);
  if (now >= round_began_at_ + kRound) {
    most_events_before_ = std::exchange(most_events_, 0);
    round_began_at_ = now;
  }
  most_events_ = std::max(most_events_, events);
  return events >= std::max({kFewestEvents, most_events_ / 2, most_events_before_ / 2}) && exceeds(now);
}

void MemoryBudget::give_back(Nanos now) {
  const std::lock_guard lock(mutex_);
  trim(now);
}

void MemoryBudget::give_back_after_peak(Nanos now) {
  const std::lock_guard lock(mutex_);
  if (resident() > resident_after_trim_ + resident_after_trim_ / 4) trim(now);
}

}  // namespace coldtrace
