#pragma once

#include <map>
#include <unordered_map>

#include "collector/analysis/gpu_record.h"
#include "collector/analysis/part.h"

namespace coldtrace {

// A step's first submission, and the work up to its wait, with the pause that came before.
struct Waking {
  Key key = 0;  // of that submission
  Place place;
  Nanos at = 0;
  Nanos pause = 0;
  Nanos call = 0;       // how long the submission took
  Nanos device = 0;     // how late the work started, and how much longer than usual it ran
  Nanos usual_run = 0;  // of the work
  Nanos length = 0;     // of all of it
};

// The finding kind `idle-wake`.
class IdleWakes {
 public:
  void add(const Waking& waking);
  std::vector<Finding> findings(const GpuRecord& gpus, const Definitions& definitions,
                                Nanos warm_since) const;

 private:
  struct Bucket {
    uint64_t count = 0;
    Nanos first_at = 0;
    std::vector<Waking> samples;  // spread over the run
  };
  using Curve = std::map<int, Bucket>;  // by the pause's power of two; 0 for none to speak of

  std::optional<Finding> judge(const Curve& curve, bool on_device, const GpuRecord& gpus,
                               const Definitions& definitions) const;

  std::unordered_map<Key, Curve> curves_;
};

}  // namespace coldtrace
