#include "collector/ingest/allocation_map.h"

#include <algorithm>

namespace coldtrace {

void AllocationMap::refresh(const ring::Region& region, Nanos since) {
  const uint32_t changes = region.header.allocation_changes;
  if (changes == changes_seen_ && !holds_freed_memory_) return;
  changes_seen_ = changes;
  holds_freed_memory_ = false;

  std::vector<Range> found;
  for (const ring::Allocation& entry : region.allocations) {
    const uint64_t base = entry.base;
    if (base == 0) continue;
    const uint64_t freed_at = entry.freed_at;
    if (freed_at != 0 && freed_at < static_cast<uint64_t>(since)) continue;
    holds_freed_memory_ = holds_freed_memory_ || freed_at != 0;
    found.push_back({base, base + entry.bytes});
  }
  std::ranges::sort(found, {}, &Range::begin);
  ranges_.clear();
  for (const Range& range : found) {
    if (!ranges_.empty() && range.begin <= ranges_.back().end) {
      ranges_.back().end = std::max(ranges_.back().end, range.end);
    } else {
      ranges_.push_back(range);
    }
  }
}

bool AllocationMap::contains(uint64_t address) const {
  const auto after = std::ranges::upper_bound(ranges_, address, {}, &Range::begin);
  return after != ranges_.begin() && address < std::prev(after)->end;
}

}  // namespace coldtrace
