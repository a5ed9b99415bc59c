#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "collector/ingest/debug_info.h"
#include "proto/ring.h"

namespace coldtrace {

struct StackFrame {
  ring::FrameKind kind = ring::FrameKind::Library;
  std::string file;  // a binary, a Python file, or the name of a phase
  uint64_t return_address = 0;
  std::string function;  // in Python
  uint32_t line = 0;
  std::string root;  // under which a binary is found, if it is in another mount namespace
};

// "torch/nn/functional.py" for that file in any installation.
std::string from_package_down(const std::string& path);

// Picks the innermost frame of the user's own code out of a stack, and what lies between it and the call.
class SiteFinder {
 public:
  Site find(const std::vector<StackFrame>& stack);
  // Frees their debug information and descriptors. The places that were found stay known.
  void close_binaries() { binaries_.clear(); }
  // A new process may run a new build under an old name.
  void forget_replaced_binaries();

 private:
  const DebugInfo& binary_of(const StackFrame& frame);
  const std::vector<Site>& places(const StackFrame& frame);
  // Each of these returns the index of the frame that it took, or the size of the stack.
  size_t find_native(std::span<const StackFrame> stack, bool needs_line, Site& site);
  std::string process_group_function(std::span<const StackFrame> stack);
  std::vector<Frame> frames_of(std::span<const StackFrame> stack);
  size_t skip_stripped_runtime(std::span<const StackFrame> stack, size_t innermost);

  std::map<std::string, DebugInfo> binaries_;
  std::map<std::string, std::string> versions_;  // of each file that has been opened
  std::map<std::pair<std::string, uint64_t>, std::vector<Site>> places_;
};

}  // namespace coldtrace
