// The table of memory that the program got from the driver.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace coldtrace::agent {

void note_allocation(uint64_t base, uint64_t bytes);
void note_release(uint64_t base, uint64_t time);

// One bit for each 256 MB stretch of the 47-bit address space that has ever held an allocation. It
// sorts argument words cheaply; the collector makes the exact check.
inline constexpr unsigned kStretchShift = 28;
inline constexpr uint64_t kStretches = 1ULL << (47 - kStretchShift);
inline std::array<std::atomic<uint64_t>, kStretches / 64> allocated_stretches;

inline bool may_be_pointer(uint64_t word) {
  const uint64_t stretch = word >> kStretchShift;
  return stretch < kStretches &&
         ((allocated_stretches[stretch / 64].load(std::memory_order_relaxed) >> (stretch % 64)) & 1) != 0;
}

}  // namespace coldtrace::agent
