// One thread's CUDA events in one context, in pairs that are read in the order in which they were recorded.
#pragma once

#include "agent/recorder/ring_writer.h"

namespace coldtrace::agent::timing {

class EventPool {
 public:
  struct Pair {
    void* before = nullptr;
    void* after = nullptr;
    ring::TimedLaunchRecord record{};
  };

  // Events die with their context, and a new context may get the same handle. Its id is never used again.
  uint64_t context_id() const { return context_id_; }
  void belong_to(uint64_t context_id) { context_id_ = context_id; }

  // Null if all are in use, or the driver makes no more.
  Pair* next_free();
  // The pair from `next_free` has been recorded.
  void submit() { ++submitted_; }
  bool has_unread() const { return read_ != submitted_; }
  bool is_half_full() const { return 2 * (submitted_ - read_) >= pairs_.size(); }
  // Writes out those that have finished. It never waits.
  void read(RingWriter& ring);

 private:
  uint64_t context_id_ = 0;
  uint64_t submitted_ = 0;
  uint64_t read_ = 0;
  std::array<Pair, 64> pairs_{};
};

}  // namespace coldtrace::agent::timing
