// The collector's half of the ring protocol in proto/ring.h. It trusts nothing that it reads.
#pragma once

#include <algorithm>
#include <bitset>
#include <functional>
#include <span>
#include <vector>

#include "proto/ring.h"

namespace coldtrace {

template <typename Region>
auto writers_in_use(Region& region) {
  // At exit all are read, so that a wild write shows, whether it hit the count or an unused writer.
  const uint32_t used = region.header.exit_began_at == 0 ? region.header.writers_used.load() : ring::kWriters;
  return std::span(region.writers).first(std::min(used, ring::kWriters));
}

class RingReader {
 public:
  // Gets a view of shared memory that holds at least a RecordHeader. False if the record is garbage.
  using Visitor = std::function<bool(uint32_t thread, std::span<const std::byte> record)>;

  // Takes up where the last reader left off, and counts from there.
  explicit RingReader(ring::Region& region);

  // Visits each committed record once, a thread at a time and in order, and recycles what it has read.
  void drain(const Visitor& visit);

  uint64_t emitted() const { return retired_emitted_ + active_emitted_ + lost_by_agent_; }
  // Includes whatever a broken ring holds.
  uint64_t dropped() const { return retired_dropped_ + active_dropped_ + lost_by_agent_; }
  bool saw_garbage() const { return saw_garbage_; }

 private:
  struct Cursor {
    uint64_t records = 0;
    bool broken = false;
    uint64_t earlier_records = 0;  // that other readers have counted
    uint64_t earlier_drops = 0;
  };

  bool follow_chain(ring::Writer& writer, bool retired, Cursor& cursor, const Visitor& visit);
  void recycle(uint32_t chunk);

  ring::Region& region_;
  std::vector<Cursor> cursors_;
  uint64_t free_given_;
  std::bitset<ring::kChunks> seen_in_pass_;
  uint64_t earlier_lost_by_agent_;
  uint64_t lost_by_agent_ = 0;
  uint64_t retired_emitted_ = 0;
  uint64_t retired_dropped_ = 0;
  uint64_t active_emitted_ = 0;
  uint64_t active_dropped_ = 0;
  bool saw_garbage_ = false;
};

}  // namespace coldtrace
