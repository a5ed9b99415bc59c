// Addresses to binaries, and call stacks. Slow: for samples, and first and stalled calls.
#pragma once

#include <span>

#include "proto/ring.h"

namespace coldtrace::agent {

struct Backtrace {
  std::array<ring::Frame, ring::kMaxFrames> frames{};
  size_t count = 0;
  bool operator==(const Backtrace&) const = default;
};

// Walking the loaded binaries takes a lock that fork does not reset, so a child that was forked
// meanwhile would hang in its first dlopen. A fork waits for walks, and walks give way to a fork.
class BinaryWalk {
 public:
  BinaryWalk();
  BinaryWalk(const BinaryWalk&) = delete;
  BinaryWalk& operator=(const BinaryWalk&) = delete;
  ~BinaryWalk();
  static bool allowed();
};

// Call once, before the rest.
void prepare_stacks();

[[gnu::cold, gnu::noinline]] ring::DefinitionId define_current_stack(uintptr_t python_state);
// Of any thread, while it runs.
Backtrace read_python_stack(uintptr_t python_state, bool is_whole = false);
ring::DefinitionId define_python_stack(uintptr_t python_state);

// Turns each frame's address into a binary and an offset. Call inside a BinaryWalk.
void place_frames(std::span<ring::Frame> frames);
ring::DefinitionId define_stack(const Backtrace& trace);

// The path of the loaded binary that contains `address`, or 0 for memory that is in none.
ring::DefinitionId define_binary_at(uintptr_t address);

// True if the path of some loaded binary holds this text.
bool is_loaded(const char* part);

}  // namespace coldtrace::agent
