// What a call's record says of its stream: see ring::kStreamKindMask. Each record has the stream's flags, so
// that a collector which comes late, or a window cut from a trace, needs no history.
#pragma once

#include <array>
#include <atomic>

#include "agent/calls.h"
#include "common/hash.h"

namespace coldtrace::agent {

// A stream shares its place with few others, and the driver reuses handles. One that is pushed out, or was
// made while nothing was recorded, is Unknown.
class KnownStreams {
 public:
  uint32_t add(uint64_t handle, ring::StreamKind kind) {
    const uint32_t digest = digest_of(handle);
    const uint32_t stream = digest | static_cast<uint32_t>(kind);
    for (std::atomic<uint32_t>& slot : bucket_of(digest)) {
      uint32_t held = slot;
      if ((held == 0 || (held & ~ring::kStreamKindMask) == digest) &&
          slot.compare_exchange_strong(held, stream))
        return stream;
    }
    return bucket_of(digest).back() = stream;
  }

  uint32_t find(uint64_t handle) {
    const uint32_t digest = digest_of(handle);
    for (const std::atomic<uint32_t>& slot : bucket_of(digest)) {
      if (const uint32_t held = slot.load(std::memory_order_relaxed);
          (held & ~ring::kStreamKindMask) == digest)
        return held;
    }
    return digest | static_cast<uint32_t>(ring::StreamKind::Unknown);
  }

  // For when streams may have been made unseen, in the place of known ones.
  void forget_all() {
    for (Bucket& bucket : buckets_) {
      for (std::atomic<uint32_t>& slot : bucket) slot = 0;
    }
  }

 private:
  using Bucket = std::array<std::atomic<uint32_t>, 16>;

  static uint32_t digest_of(uint64_t handle) {
    return (static_cast<uint32_t>(mix(handle) >> 32) & ~ring::kStreamKindMask) | (ring::kStreamKindMask + 1);
  }
  Bucket& bucket_of(uint32_t digest) { return buckets_[digest >> 24]; }

  alignas(64) std::array<Bucket, 256> buckets_;
};

inline KnownStreams known_streams;

inline uint32_t note_stream(uint64_t handle, uint32_t flags) {
  constexpr uint32_t kNonBlocking = 1;
  return known_streams.add(
      handle, (flags & kNonBlocking) != 0 ? ring::StreamKind::NonBlocking : ring::StreamKind::Blocking);
}

inline uint32_t describe_stream(uint64_t handle, const TracedCall& call) {
  constexpr uint64_t kPerThread = 2;  // 1 is the legacy stream, and 0 either.
  if (handle > kPerThread) return known_streams.find(handle);
  const bool per_thread = handle == kPerThread || (handle == 0 && call.has_per_thread_default);
  return static_cast<uint32_t>(per_thread ? ring::StreamKind::PerThread : ring::StreamKind::Legacy);
}

}  // namespace coldtrace::agent
