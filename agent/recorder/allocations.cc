#include "agent/recorder/allocations.h"

#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "common/hash.h"

namespace coldtrace::agent {
namespace {

constexpr uint64_t kProbes = 32;

ring::Allocation& probe_for(uint64_t base, uint64_t probe) {
  return shared_region->allocations[(mix(base) + probe) % ring::kAllocations];
}

// Prefers the address's old entry, then an empty one, then the one freed longest ago.
ring::Allocation* claim_entry(uint64_t base) {
  ring::Allocation* oldest = nullptr;
  uint64_t oldest_freed_at = UINT64_MAX;
  for (uint64_t probe = 0; probe < kProbes; ++probe) {
    ring::Allocation& entry = probe_for(base, probe);
    uint64_t held = entry.base.load();
    uint64_t freed_at = entry.freed_at.load();
    if (held == base && entry.freed_at.compare_exchange_strong(freed_at, 0)) return &entry;
    if (held == 0 && entry.base.compare_exchange_strong(held, base)) return &entry;
    if (freed_at != 0 && freed_at < oldest_freed_at) {
      oldest = &entry;
      oldest_freed_at = freed_at;
    }
  }
  if (oldest == nullptr || !oldest->freed_at.compare_exchange_strong(oldest_freed_at, 0)) return nullptr;
  oldest->bytes = 0;
  oldest->base = base;
  return oldest;
}

}  // namespace

void note_allocation(uint64_t base, uint64_t bytes, bool mapped) {
  if (base == 0 || bytes == 0) return;
  for (uint64_t low = allocated.lowest; base < low && !allocated.lowest.compare_exchange_weak(low, base);) {
  }
  for (uint64_t end = allocated.end;
       base + bytes > end && !allocated.end.compare_exchange_weak(end, base + bytes);) {
  }
  const uint64_t last = std::min((base + bytes - 1) >> kStretchShift, kStretches - 1);
  for (uint64_t stretch = base >> kStretchShift; stretch <= last; ++stretch) {
    allocated_stretches[stretch / 64].fetch_or(1ULL << (stretch % 64), std::memory_order_relaxed);
  }
  ring::Allocation* entry = claim_entry(base);
  if (entry == nullptr) {
    define_unavailable("allocations", reason("too-many-allocations"));
    return;
  }
  entry->bytes = bytes | (mapped ? ring::kMapped : 0);
  ++shared_region->header.allocation_changes;
}

uint64_t note_release(uint64_t base, uint64_t time) {
  for (uint64_t probe = 0; base != 0 && probe < kProbes; ++probe) {
    ring::Allocation& entry = probe_for(base, probe);
    const uint64_t held = entry.base.load();
    if (held == 0) break;
    if (held == base) {
      const uint64_t bytes = entry.bytes & ~ring::kMapped;
      entry.freed_at = time;
      ++shared_region->header.allocation_changes;
      return bytes;
    }
  }
  return 0;
}

void release_all_allocations(uint64_t time) {
  for (ring::Allocation& entry : shared_region->allocations) {
    if (entry.base != 0 && entry.freed_at == 0) entry.freed_at = time;
  }
  ++shared_region->header.allocation_changes;
}

void note_unmapping(uint64_t base, uint64_t bytes, uint64_t time) {
  for (uint64_t done = 0, piece = 1; done < bytes && piece != 0; done += piece)
    piece = note_release(base + done, time);
}

}  // namespace coldtrace::agent
