#pragma once

#include "collector/attach/remote_threads.h"

namespace coldtrace {

// Tells whether a thread has called the GPU's driver between two looks, with no help from inside the process.
//
// A healthy loop can be in the same wait at every look. But each launch leaves its frames in the unused part
// of the stack, with return addresses in the driver, and with values that differ from launch to launch.
class DriverTraces {
 public:
  struct Signs {
    bool has_used_driver = false;
    bool has_called_again = false;  // since the last look
  };

  explicit DriverTraces(const LiveProcess& process);

  Signs look(const RemoteThread& thread, const RemoteMemory& memory);

 private:
  struct Earlier {
    uint64_t start = 0;  // of the copy, as the first look chose it
    std::vector<uint64_t> words;
    uint64_t deepest_wait = UINT64_MAX;  // the lowest stack pointer inside the driver
    std::vector<uint64_t> callers;       // of the driver, if the thread was in it
  };

  bool is_driver_code(uint64_t word) const;

  std::vector<Mapping> mappings_;
  std::vector<Mapping> driver_code_;
  std::map<int, Earlier> earlier_;
};

// The index just past the driver's outermost frame; 0 if the stack has none.
size_t end_of_driver_frames(const std::vector<StackFrame>& stack);

}  // namespace coldtrace
