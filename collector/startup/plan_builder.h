#pragma once

#include <unordered_set>

#include "collector/events/batch.h"

namespace coldtrace {

// Makes a plan from the batches of a trace.
class PlanBuilder {
 public:
  struct Plan {
    std::string file;  // its bytes
    size_t processes = 0;
    size_t late_starters = 0;  // that must make their own context first
    size_t without_notes = 0;  // whose trace does not say which code they loaded
    size_t code = 0;
    size_t kernels = 0;
  };

  void consume(const Batch& batch);
  // Throws std::runtime_error if the plan would be too large.
  Plan finish() const;

  // What one process did.
  struct Recorded {
    ProcessInfo info;
    Definitions definitions;
    std::vector<Span> notes;
    std::unordered_set<NameId> launched;
    uint32_t stack_bytes = 0;
  };

 private:
  std::map<ProcessId, Recorded> processes_;
};

}  // namespace coldtrace
