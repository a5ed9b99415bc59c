#pragma once

#include <deque>
#include <functional>

#include "collector/analysis/timeline/process_record.h"
#include "collector/analysis/timeline/unclaimed_ops.h"

namespace coldtrace {

// Holds calls back until the device records, spans and readings that explain them have had time to arrive.
class ReorderWindow {
 public:
  void add(std::vector<Call> calls, Nanos complete_until);
  // The oldest calls, in order of their end, if they have waited long enough or `at_end`.
  std::optional<std::vector<Call>> release(bool at_end);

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

  std::deque<Held> held_;
  size_t size_ = 0;
  Nanos complete_until_ = 0;
  Nanos released_until_ = 0;
};

}  // namespace coldtrace
