#include "collector/ingest/ring_reader.h"

#include <algorithm>
#include <cstring>

namespace coldtrace {

RingReader::RingReader(ring::Region& region)
    : region_(region),
      free_given_(region.header.free_given),
      earlier_lost_by_agent_(region.header.drops_counted) {
  // The last reader may have been killed in the middle of a pass.
  if (const uint64_t staged = region.header.free_staged; staged - free_given_ <= ring::kChunks)
    free_given_ = staged;
  cursors_.resize(writers_in_use(region).size());
  for (uint32_t index = 0; index < cursors_.size(); ++index) {
    const ring::Writer& writer = region.writers[index];
    if (writer.state != ring::WriterState::Active && writer.state != ring::WriterState::Retired) continue;
    const uint64_t records = writer.records_read;
    cursors_[index] = {records, false, records, writer.drops_counted};
  }
}

void RingReader::drain(const Visitor& visit) {
  active_emitted_ = 0;
  active_dropped_ = 0;
  seen_in_pass_.reset();
  cursors_.resize(std::max(cursors_.size(), writers_in_use(region_).size()));
  for (uint32_t index = 0; index < cursors_.size(); ++index) {
    ring::Writer& writer = region_.writers[index];
    // Read first: a writer that had retired by then has nothing more to come.
    const ring::WriterState state = writer.state.load(std::memory_order_acquire);
    if (state != ring::WriterState::Active && state != ring::WriterState::Retired) continue;
    const bool retired = state == ring::WriterState::Retired;

    Cursor& cursor = cursors_[index];
    // What the thread writes from here on, or has yet to commit, may be for the next reader to count.
    const uint64_t due = std::max<uint64_t>(writer.emitted.load(), 1) - 1;
    cursor.broken = cursor.broken || !follow_chain(writer, retired, cursor, visit);
    saw_garbage_ = saw_garbage_ || cursor.broken;

    const uint64_t unread = std::max(writer.emitted.load(), cursor.records) - cursor.records;
    const uint64_t dropped = cursor.broken ? unread : std::min(writer.dropped.load(), unread);
    const uint64_t emitted = std::max(due, cursor.records + dropped);
    const uint64_t earlier_drops = std::min(cursor.earlier_drops, dropped);
    (retired ? retired_emitted_ : active_emitted_) += emitted - cursor.earlier_records - earlier_drops;
    (retired ? retired_dropped_ : active_dropped_) += dropped - earlier_drops;
    writer.records_read.store(cursor.records, std::memory_order_relaxed);
    writer.drops_counted.store(dropped, std::memory_order_relaxed);
    if (retired) {
      cursor = {};
      writer.state.store(ring::WriterState::Free, std::memory_order_release);
    }
  }
  const uint64_t lost = region_.header.dropped_without_writer + region_.header.dropped_by_source;
  lost_by_agent_ = lost - std::min(earlier_lost_by_agent_, lost);
  region_.header.drops_counted.store(lost, std::memory_order_relaxed);
  // Only now, so that a pass cannot meet a chunk twice unless a chain is a circle.
  region_.header.free_given.store(free_given_, std::memory_order_release);
}

bool RingReader::follow_chain(ring::Writer& writer, bool retired, Cursor& cursor, const Visitor& visit) {
  const uint32_t thread = writer.thread;
  for (uint32_t index = writer.head.load(std::memory_order_acquire); index != ring::kNoChunk;) {
    if (index >= ring::kChunks || seen_in_pass_[index]) return false;
    seen_in_pass_[index] = true;
    const ring::Chunk& chunk = region_.chunks[index];
    const uint32_t next = chunk.next.load(std::memory_order_acquire);
    const uint32_t committed = chunk.committed.load(std::memory_order_acquire);
    uint32_t offset = writer.read_offset;
    if (committed > chunk.data.size() || offset > committed) return false;

    while (offset < committed) {
      ring::RecordHeader header{};
      if (committed - offset < sizeof header) return false;
      std::memcpy(&header, &chunk.data[offset], sizeof header);
      if (header.size < sizeof header || header.size > committed - offset) return false;
      if (!visit(thread, {&chunk.data[offset], header.size})) return false;
      offset += header.size;
      ++cursor.records;
    }
    if (next == ring::kNoChunk && !retired) {
      writer.read_offset = offset;
      break;
    }
    writer.read_offset = 0;
    writer.head = next;
    recycle(index);
    index = next;
  }
  return true;
}

void RingReader::recycle(uint32_t chunk) {
  region_.free_queue[free_given_++ % ring::kChunks].store(chunk, std::memory_order_relaxed);
  region_.header.free_staged.store(free_given_, std::memory_order_release);
}

}  // namespace coldtrace
