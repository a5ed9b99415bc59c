// The table of memory that the program got from the driver.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "agent/hot.h"

namespace coldtrace::agent {

void note_allocation(uint64_t base, uint64_t bytes, bool mapped = false);
// Returns its size, or 0 if it is not known.
[[gnu::noinline]] uint64_t note_release(uint64_t base, uint64_t time);
// One call can unmap what several have mapped.
[[gnu::noinline]] void note_unmapping(uint64_t base, uint64_t bytes, uint64_t time);

// For when frees may have gone unseen.
void release_all_allocations(uint64_t time);

// From the lowest address ever allocated to the highest: the first and cheapest test of a word.
struct AllocatedRange {
  uint64_t lowest = 0;
  uint64_t length = 0;
  bool contains(uint64_t word) const { return word - lowest < length; }
};

struct AllocatedBounds {
  std::atomic<uint64_t> lowest{UINT64_MAX};
  std::atomic<uint64_t> end{0};
};
COLDTRACE_HOT_DATA(bounds) inline AllocatedBounds allocated;

inline AllocatedRange allocated_range() {
  const uint64_t lowest = allocated.lowest.load(std::memory_order_relaxed);
  return {lowest, allocated.end.load(std::memory_order_relaxed) - lowest};
}

// One bit for each 256 MB stretch of the 48-bit address space that has ever held an allocation. It
// sorts argument words cheaply; the collector makes the exact check.
inline constexpr unsigned kStretchShift = 28;
inline constexpr uint64_t kStretches = 1ULL << (48 - kStretchShift);
inline std::array<std::atomic<uint64_t>, kStretches / 64> allocated_stretches;

inline bool may_be_pointer(uint64_t word) {
  const uint64_t stretch = word >> kStretchShift;
  return stretch < kStretches &&
         ((allocated_stretches[stretch / 64].load(std::memory_order_relaxed) >> (stretch % 64)) & 1) != 0;
}

}  // namespace coldtrace::agent
