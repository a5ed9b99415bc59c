#pragma once

#include <deque>
#include <unordered_map>

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/key.h"
#include "collector/analysis/timeline/reorder_window.h"

namespace coldtrace {

// The work that one lane has given the device.
struct DeviceQueue {
  uint64_t outstanding = 0;  // submissions since the last wait
  uint64_t waits = 0;
  bool is_unknown = false;  // Some of those have no device times.

  // Work that has outlasted two waits runs in the background, and no longer counts.
  Nanos ends_at() const { return std::max(since_wait_, before_wait_); }
  void submit(const DeviceOp* work, bool needs_record) {
    ++outstanding;
    is_unknown = is_unknown || (work == nullptr && needs_record);
    if (work != nullptr) since_wait_ = std::max(since_wait_, work->end);
  }
  void wait() {
    if (outstanding > 0) before_wait_ = std::exchange(since_wait_, 0);
    outstanding = 0;
    is_unknown = false;
    ++waits;
  }

 private:
  Nanos since_wait_ = 0;
  Nanos before_wait_ = 0;
};

// One line of control: a thread, or threads that take turns, as a forward and a backward pass do.
struct Lane {
  size_t index = 0;
  ThreadId thread = 0;  // that made its latest call
  Nanos last_end = 0;
  DeviceQueue queue;
};

// Puts each thread that submits or waits into a lane. Threads share one until their calls or their steps
// overlap.
class Lanes {
 public:
  struct Turn {
    Lane* lane = nullptr;  // null for a thread that has neither submitted nor waited
    bool is_first = false;
  };

  // Give it the outermost calls, in order of their end. The lane stays valid for good.
  Turn take(const Call& call, const ReorderWindow& later);
  std::optional<size_t> lane_of(ThreadId thread) const {
    const auto found = members_.find(thread);
    return found != members_.end() ? std::optional(found->second.lane->index) : std::nullopt;
  }
  void forget(ThreadId thread) { members_.erase(thread); }

 private:
  struct Member {
    Lane* lane = nullptr;
    uint64_t submissions = 0;
    uint64_t turns = 0;
    uint64_t overlaps = 0;
    uint32_t stream = 0;            // of its latest kernel
    bool has_open_kernels = false;  // since its last wait
    bool waits_for_own = false;
  };

  Lane& lane_for_newcomer(const Call& call, const ReorderWindow& later);
  bool interleaves(const Member& caller) const;
  void part_on_overlap(Member& caller, Nanos start);

  std::deque<Lane> lanes_;
  std::unordered_map<ThreadId, Member> members_;
};

}  // namespace coldtrace
