// Reads a binary's call frame information (.eh_frame). libgcc's unwinder can only walk the calling thread.
#pragma once

#include <cstdint>

namespace coldtrace::agent::sampler {

// How to find the caller's frame from one instruction. The return address lies just below the canonical frame
// address (CFA), which is the caller's stack pointer.
struct FrameRule {
  enum class Base : uint8_t { Unknown, StackPointer, FramePointer };

  uintptr_t function = 0;  // its start; 0 if no binary describes the instruction
  Base base = Base::Unknown;
  int64_t offset = 0;               // of the CFA from the base
  int64_t saved_frame_pointer = 0;  // from the CFA; 0 if the register still holds the caller's value
  bool is_outermost = false;
};

// Call inside a BinaryWalk.
FrameRule find_frame_rule(uintptr_t instruction);

}  // namespace coldtrace::agent::sampler
