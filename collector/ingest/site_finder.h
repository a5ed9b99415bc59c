#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collector/ingest/debug_info.h"

namespace coldtrace {

struct StackFrame {
  std::string binary;
  uint64_t return_address = 0;
  bool in_program = false;
};

// Picks the innermost frame of the user's own code out of a stack, and the runtime call that it made.
class SiteFinder {
 public:
  std::optional<Site> find(const std::vector<StackFrame>& stack);

 private:
  const std::vector<Site>& places(const StackFrame& frame);

  std::map<std::string, DebugInfo> binaries_;
  std::map<std::pair<std::string, uint64_t>, std::vector<Site>> places_;
};

}  // namespace coldtrace
