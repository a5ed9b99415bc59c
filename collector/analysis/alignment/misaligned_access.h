#pragma once

#include <unordered_map>

#include "collector/analysis/alignment/launch_places.h"
#include "collector/analysis/alignment/work.h"
#include "collector/analysis/model/report.h"

namespace coldtrace {

// The cause `misaligned-access`. The GPU's fault comes back from some later call, with no word of its kernel.
class MisalignedAccess {
 public:
  explicit MisalignedAccess(const Definitions& definitions) : definitions_(definitions) {}

  // `graph` is what a graph's launch ran, if that is known.
  void observe(const Call& call, const Work* graph);
  std::optional<Finding> finding(const LaunchPlaces& places, Nanos steady_since) const;

 private:
  struct Launch {
    NameId kernel = 0;  // 0 for a graph whose kernels are not known
    uint32_t alignment = 0;
  };
  // Launches of one kernel whose pointers are aligned alike, and too little for the widest access.
  struct Suspect {
    Call latest;
    uint64_t first_wait = 0;  // how many good waits had come before the first of them
    uint64_t last_wait = 0;
  };
  struct Verdict;

  void take(const Call& call, const Call& launch);
  std::optional<Verdict> weigh(const Suspect& suspect, Nanos failed_at) const;
  std::vector<Fault::Launch> latest_launches() const;

  const Definitions& definitions_;
  std::array<Launch, 1024> launches_{};  // a ring
  uint64_t count_ = 0;                   // since the last good wait
  Call earliest_;                        // of those
  std::unordered_map<Key, Suspect> suspects_;
  uint64_t waits_ = 0;
  uint64_t all_done_at_ = 0;  // the last of those waits that was for every stream
  std::optional<Call> failed_;
};

}  // namespace coldtrace
