#pragma once

#include "collector/analysis/stats/percentiles.h"
#include "collector/events/batch.h"

namespace coldtrace {

// The times of each call on the host and of each kernel on the device, by name, over all processes.
class TimeTables {
 public:
  struct Row {
    std::string kind;
    uint64_t count = 0;
    Nanos first = 0;
    Nanos first_at = kLatestTime;
    Percentiles times;
  };
  using Table = std::map<std::string, Row>;

  // `definitions` are all those of the batch's process.
  void consume(const Batch& batch, const Definitions& definitions);

  const Table& calls() const { return calls_; }
  const Table& kernels() const { return kernels_; }

 private:
  Table calls_;
  Table kernels_;
};

}  // namespace coldtrace
