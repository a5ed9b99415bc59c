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
    Entry& entry = entries_[key % kEntries];
    if (entry.key != key) entry = {key};
    // The estimate rises slowly, so one untypical time is a bad start for it.
    if (entry.count < entry.first.size()) {
      entry.first[entry.count++] = time;
      if (entry.count == entry.first.size())
        entry.usual = lower_median(std::vector(entry.first.begin(), entry.first.end()));
      return 0;
    }
    // Work that is often much slower depends on its data.
    const Nanos usual = entry.slow < policy::kMinSamples + entry.count / 4 ? entry.usual : 0;
    ++entry.count;
    entry.slow += time > 2 * entry.usual ? 1 : 0;
    entry.usual += std::min((time - entry.usual) / 4, entry.usual / 16 + 1);
    return usual;
  }

 private:
  struct Entry {
    Key key = 0;
    Nanos usual = 0;
    uint64_t count = 0;
    uint64_t slow = 0;
    std::array<Nanos, policy::kMinSamples> first{};
  };

  static constexpr size_t kEntries = 4096;
  std::vector<Entry> entries_ = std::vector<Entry>(kEntries);
};

}  // namespace coldtrace
