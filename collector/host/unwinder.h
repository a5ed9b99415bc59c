#pragma once

#include "collector/host/stall_probe.h"

struct Dwfl;

namespace coldtrace {

struct NativeFrame {
  std::string binary;
  uint64_t return_address = 0;                           // as the binary's own file counts them
  auto operator<=>(const NativeFrame&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

// Turns snapshots of one process into stacks, innermost first.
class Unwinder {
 public:
  explicit Unwinder(int pid) : pid_(pid) {}
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;
  ~Unwinder();

  std::vector<NativeFrame> unwind(const Snapshot& snapshot);

 private:
  bool read_binaries();

  int pid_;
  Dwfl* binaries_ = nullptr;
  Nanos read_at_ = 0;
  const Snapshot* snapshot_ = nullptr;  // for libdw's callbacks
};

}  // namespace coldtrace
