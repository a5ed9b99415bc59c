#pragma once

#include <algorithm>

#include "collector/events/events.h"

namespace coldtrace {

inline constexpr uint32_t kEveryStream = UINT32_MAX;

inline uint32_t stream_of(const Call& call) {
  return call.stream == 0 && call.stream_kind == StreamKind::None ? kEveryStream : call.stream;
}

// The streams that were given kernels since the GPU was last idle. A wait for any other stream, such as one
// that prefetches input, does not show that those kernels have ended.
class BusyStreams {
 public:
  void add(uint32_t stream, bool was_idle) {
    if (was_idle) streams_.clear();
    if (!includes(stream)) streams_.push_back(stream);
  }
  bool are_awaited_in(uint32_t stream) const {
    return stream == kEveryStream || includes(stream) || includes(kEveryStream);
  }

 private:
  // No process with more is sampled, but a damaged trace must not make the search long.
  static constexpr size_t kMaxStreams = 32;

  bool includes(uint32_t stream) const {
    return streams_.size() >= kMaxStreams || std::ranges::find(streams_, stream) != streams_.end();
  }

  std::vector<uint32_t> streams_;
};

}  // namespace coldtrace
