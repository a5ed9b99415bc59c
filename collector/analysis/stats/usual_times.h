#pragma once

#include <algorithm>

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/key.h"
#include "collector/analysis/stats/quantiles.h"
#include "collector/events/events.h"

namespace coldtrace {

// How long each piece of work usually runs on the device. Changing arguments make keys without end, so
// a new key takes the place of an old one.
class UsualTimes {
 public:
  // Takes a time in, and returns what was usual before it, or 0 if there is no telling.
  Nanos add(Key key, Nanos time) {
    entries_.resize(kEntries);
    Entry& entry = entries_[key % kEntries];
    if (entry.key != key) entry = {key};
    if (entry.count < entry.first.size()) {
      entry.first[entry.count++] = time;
      if (entry.count < entry.first.size()) return 0;
      // The estimate rises slowly, so one untypical time would be a bad start for it.
      entry.usual = lower_median(std::vector(entry.first.begin(), entry.first.end()));
      for (const Nanos first : entry.first) entry.update(first);
      return 0;
    }
    // Work that is often much slower depends on its data.
    const bool varies =
        policy::is_most(entry.slow + 1, entry.count) || entry.slow >= policy::kMinSamples + entry.count / 4;
    const Nanos usual = varies ? 0 : entry.usual;
    ++entry.count;
    entry.update(time);
    return usual;
  }

  // Takes in a collective's time. One that has no `usual` time yet, such as the barrier after a checkpoint,
  // is held against the longest of the others.
  Nanos or_usual_collective(Nanos usual, Nanos time) {
    const bool stands_out = usual == 0 && collectives_ >= policy::kSteadySteps &&
                            time > policy::kFarAboveUsual * longest_collective_;
    if (stands_out) return longest_collective_;
    collectives_ += usual != 0 ? 1 : 0;
    longest_collective_ = std::max(longest_collective_, usual);
    return usual;
  }

 private:
  struct Entry {
    Key key = 0;
    Nanos usual = 0;
    uint64_t count = 0;
    uint64_t slow = 0;
    std::array<Nanos, policy::kMinSamples> first{};

    void update(Nanos time) {
      slow += time > 2 * usual ? 1 : 0;
      usual += std::min((time - usual) / 4, usual / 16 + 1);
    }
  };

  static constexpr size_t kEntries = 4096;
  std::vector<Entry> entries_;  // empty until it is used
  uint64_t collectives_ = 0;    // that had a usual time, as has the next
  Nanos longest_collective_ = 0;
};

}  // namespace coldtrace
