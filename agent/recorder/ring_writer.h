// The agent's half of the ring protocol in proto/ring.h.
#pragma once

#include <algorithm>
#include <cstring>

#include "proto/ring.h"

namespace coldtrace::agent {

// Prepares zeroed memory for use.
inline void format_region(ring::Region& region) {
  region.header.magic = ring::kMagic;
  region.header.definitions_used = ring::kDefinitionUnit;  // keeps id 0 free to mean none
  for (uint32_t chunk = 0; chunk < ring::kChunks; ++chunk) region.free_queue[chunk] = chunk;
  region.header.free_given = ring::kChunks;
}

// One thread's ring. Nothing here locks, allocates or enters the kernel.
class RingWriter {
 public:
  // Returns the index of the writer that now belongs to `thread`, or -1 if all are taken.
  static int claim(ring::Region& region, uint32_t thread) {
    for (uint32_t index = 0; index < ring::kWriters; ++index) {
      ring::Writer& writer = region.writers[index];
      auto expected = ring::WriterState::Free;
      if (writer.state.load(std::memory_order_relaxed) != expected ||
          !writer.state.compare_exchange_strong(expected, ring::WriterState::Claimed)) {
        continue;
      }
      for (uint32_t used = region.header.writers_used; used <= index;) {
        if (region.header.writers_used.compare_exchange_weak(used, index + 1)) break;
      }
      writer.thread = thread;
      writer.head = ring::kNoChunk;
      writer.read_offset = 0;
      writer.records_read = 0;
      writer.drops_counted = 0;
      writer.emitted = 0;
      writer.dropped = 0;
      writer.in_flight_api = 0;
      writer.in_flight_since = 0;
      writer.worked_at = 0;
      writer.state = ring::WriterState::Active;
      return static_cast<int>(index);
    }
    return -1;
  }

  RingWriter() = default;
  RingWriter(ring::Region& region, int index) : region_(&region), writer_(&region.writers[index]) {}

  // Appends the first `size` bytes of a record, or counts it as dropped.
  void write(const void* record, uint32_t size) {
    if (void* place = reserve(size)) {
      std::memcpy(place, record, size);
      commit(size);
    } else {
      writer_->emitted.store(++emitted_, std::memory_order_release);
      writer_->dropped.store(++dropped_, std::memory_order_release);
    }
  }

  // Room to build a record of up to `size` bytes in place, or null if the ring is full.
  void* reserve(uint32_t size) {
    if (size > room_ && !take_chunk()) [[unlikely]]
      return nullptr;
    return chunk_->data.data() + (kCapacity - room_);
  }

  void commit(uint32_t size) {
    writer_->emitted.store(++emitted_, std::memory_order_release);
    room_ -= size;
    const uint32_t used = kCapacity - room_;
    chunk_->committed.store(used, std::memory_order_release);
    // These lines were last in the collector's cache, and the driver's next fence would wait for them.
    for (const uint32_t ahead : {128, 192})
      __builtin_prefetch(chunk_->data.data() + std::min(used + ahead, kCapacity - 1), 1);
  }

  void begin_call(ring::DefinitionId api, uint64_t start) {
    writer_->in_flight_since.store(start, std::memory_order_relaxed);
    writer_->in_flight_api.store(api, std::memory_order_release);
  }

  void end_call(ring::DefinitionId kernel_or_api = 0) {
    writer_->last_call.store(kernel_or_api, std::memory_order_relaxed);
    writer_->in_flight_api.store(0, std::memory_order_relaxed);
  }

  void note_work(uint64_t time) { writer_->worked_at.store(time, std::memory_order_relaxed); }

  void retire() { writer_->state.store(ring::WriterState::Retired, std::memory_order_release); }

 private:
  static constexpr uint32_t kCapacity = sizeof(ring::Chunk::data);

  [[gnu::cold, gnu::noinline]] bool take_chunk() {
    ring::Header& header = region_->header;
    uint64_t taken = header.free_taken.load(std::memory_order_relaxed);
    uint32_t index = 0;
    do {
      if (taken >= header.free_given.load(std::memory_order_acquire)) return false;
      index = region_->free_queue[taken % ring::kChunks].load(std::memory_order_relaxed);
    } while (!header.free_taken.compare_exchange_weak(taken, taken + 1));
    if (index >= ring::kChunks) return false;

    ring::Chunk& fresh = region_->chunks[index];
    fresh.committed.store(0, std::memory_order_relaxed);
    fresh.next.store(ring::kNoChunk, std::memory_order_relaxed);
    (chunk_ != nullptr ? chunk_->next : writer_->head).store(index, std::memory_order_release);
    chunk_ = &fresh;
    room_ = kCapacity;
    return true;
  }

  ring::Region* region_ = nullptr;
  ring::Writer* writer_ = nullptr;
  ring::Chunk* chunk_ = nullptr;
  uint32_t room_ = 0;
  uint64_t emitted_ = 0;
  uint64_t dropped_ = 0;
};

}  // namespace coldtrace::agent
