#pragma once

#include <deque>

#include "collector/events/batch.h"

namespace coldtrace {

// Holds calls back until the device records, spans and samples that explain them have had time to arrive.
class ReorderWindow {
 public:
  void add(std::vector<Call> calls, Nanos complete_until);
  // Moves on to the oldest batch, if it has waited long enough or `at_end`.
  bool release(bool at_end);
  // That batch's calls, in order of their end; then null. Each stays valid until the next release.
  Call* next() { return next_ < released_.size() ? &released_[next_++] : nullptr; }
  // True if one of the next few calls is that thread's, and began before `time`.
  bool is_in_call(ThreadId thread, Nanos time) const;

  bool empty() const { return held_.empty(); }
  size_t size() const { return size_; }
  Nanos complete_until() const { return complete_until_; }
  // Every call that ended before this has been released.
  Nanos released_until() const { return released_until_; }

 private:
  struct Held {
    Nanos complete_until;
    std::vector<Call> calls;
  };

  void hold(std::vector<Call> calls, Nanos complete_until);

  std::deque<Held> held_;
  std::vector<Call> released_;
  size_t next_ = 0;
  size_t size_ = 0;
  Nanos complete_until_ = 0;
  Nanos released_until_ = 0;
};

}  // namespace coldtrace
