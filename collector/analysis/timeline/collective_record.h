#pragma once

#include <deque>

#include "collector/analysis/model/collectives.h"
#include "collector/analysis/stats/key.h"

namespace coldtrace {

// Joins a process's collectives to their kernels, and keeps a bounded number of them.
class CollectiveRecord {
 public:
  void observe(const Span& span, const Definitions& definitions);
  // These two take calls in order, once they have left the reorder window.
  void note_kernel(const Call& launch, const DeviceOp* work);
  void note_wait(const Call& wait);
  void close_before(Nanos time);

  Communicators communicators(const Definitions& definitions) const;

 private:
  struct Entry {
    uint64_t communicator = 0;
    Collective collective;
  };
  using CallKey = std::tuple<NameId, uint64_t, StackId>;
  struct Log {
    uint64_t size_and_rank = 0;
    bool is_numbered = false;
    uint64_t last_sequence = 0;
    std::map<CallKey, uint32_t> calls;
    std::vector<Collective> sample;
    uint64_t stride = 1;
    std::deque<Collective> latest;

    void add(const Collective& collective);
  };

  std::map<uint64_t, Log> logs_;
  std::deque<Entry> open_;  // that may yet get their times
  size_t launched_ = 0;     // the first so many of those have had their kernel
};

}  // namespace coldtrace
