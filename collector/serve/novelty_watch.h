#pragma once

#include <unordered_map>
#include <unordered_set>

#include "collector/analysis/stats/key.h"
#include "collector/events/batch.h"

namespace coldtrace {

// Tells from the calls alone when a review might find something new: after a first call, or after a call or
// gap of a length that its place has not had before. It only decides how soon the next review comes.
class NoveltyWatch {
 public:
  // The end of the batch's last such call, or 0.
  Nanos latest_in(const Batch& batch);

 private:
  bool is_new(const Call& call, Nanos length, bool is_gap);

  std::unordered_map<ThreadId, Nanos> last_ends_;
  std::unordered_set<Key> seen_;
};

}  // namespace coldtrace
