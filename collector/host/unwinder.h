#pragma once

#include "collector/host/stall_probe.h"

struct Dwfl;

namespace coldtrace {

struct NativeFrame {
  std::string binary;
  uint64_t return_address = 0;                           // as the binary's own file counts them
  auto operator<=>(const NativeFrame&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

// As a stack's last frame, it asks for all the others to be kept in the trace.
inline const NativeFrame kKeepWholeStack{"", 1};

// Turns snapshots of one process into stacks, innermost first.
class Unwinder {
 public:
  static constexpr size_t kMaxFrames = 32;

  explicit Unwinder(int pid) : pid_(pid) {}
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;
  ~Unwinder();

  std::vector<NativeFrame> unwind(const Snapshot& snapshot);
  // Empty unless it reaches the thread's start, through known binaries and no signal handler.
  std::vector<NativeFrame> unwind_whole(const Snapshot& snapshot);
  // For return addresses that were found in another way. It stops at one that is in no binary.
  std::vector<NativeFrame> locate(std::span<const uint64_t> addresses);
  // They all call this when they must. False if the process's map cannot be read.
  bool read_binaries();

 private:
  bool knows(uint64_t address);
  std::vector<NativeFrame> walk(const Snapshot& snapshot, bool whole);

  int pid_;
  std::string root_;
  Dwfl* binaries_ = nullptr;
  Nanos read_at_ = 0;
  const Snapshot* snapshot_ = nullptr;  // for libdw's callbacks
};

}  // namespace coldtrace
