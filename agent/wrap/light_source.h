// Level `light`: calls as the wrappers see them.
#pragma once

#include "agent/recorder/thread_recorder.h"

namespace coldtrace::agent {

// A call's arguments, as thunks.S leaves them on the stack. Words past the call's own are junk.
struct CallFrame {
  std::array<uint64_t, 6> in_registers;
  uint64_t padding;
  const void* return_address;
  std::array<uint64_t, 6> on_stack;

  int call(void* function) const {
    using W = uint64_t;
    return reinterpret_cast<int (*)(W, W, W, W, W, W, W, W, W, W, W, W)>(function)(
        in_registers[0], in_registers[1], in_registers[2], in_registers[3], in_registers[4], in_registers[5],
        on_stack[0], on_stack[1], on_stack[2], on_stack[3], on_stack[4], on_stack[5]);
  }
};
static_assert(offsetof(CallFrame, return_address) == 56);

int call_recorded(Api& api, void* original, const CallFrame& frame);

}  // namespace coldtrace::agent
