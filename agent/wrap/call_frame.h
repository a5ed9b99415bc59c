#pragma once

#include "agent/calls.h"
#include "agent/recorder/kernels.h"

namespace coldtrace::agent {

// A call's arguments, as thunks.S leaves them on the stack. Words past the call's own are junk.
struct CallFrame {
  std::array<uint64_t, 6> in_registers;
  uint64_t padding;
  const void* return_address;
  std::array<uint64_t, 8> on_stack;  // On aarch64 the first two came in registers too.

  int call(void* function) const {
    using W = uint64_t;
    return reinterpret_cast<int (*)(W, W, W, W, W, W, W, W, W, W, W, W, W, W)>(function)(
        in_registers[0], in_registers[1], in_registers[2], in_registers[3], in_registers[4], in_registers[5],
        on_stack[0], on_stack[1], on_stack[2], on_stack[3], on_stack[4], on_stack[5], on_stack[6],
        on_stack[7]);
  }

  // The leading arguments, side by side.
  std::array<uint64_t, 8> words() const {
    const auto& [a, b, c, d, e, f] = in_registers;
    return {a, b, c, d, e, f, on_stack[0], on_stack[1]};
  }

  // The driver's CUlaunchAttribute and CUlaunchConfig.
  struct LaunchAttribute {
    uint32_t id;
    std::array<uint64_t, 8> value;
  };
  struct LaunchConfig {
    std::array<uint32_t, 3> grid;
    std::array<uint32_t, 3> block;
    uint32_t shared_bytes;
    uint64_t stream;
    const LaunchAttribute* attributes;
    uint32_t attribute_count;
  };
  const LaunchConfig* config() const { return reinterpret_cast<const LaunchConfig*>(in_registers[0]); }

  // Its arguments may be read only once the driver has accepted it.
  AcceptedLaunch launch(Arguments layout, void* context) const {
    const auto& words = in_registers;
    const auto list = [](uint64_t word) { return reinterpret_cast<void**>(word); };
    const auto narrow = [](uint64_t word) { return static_cast<uint32_t>(word); };
    if (layout == Arguments::LaunchEx) {  // (config, function, parameters, extra)
      const auto& config = *this->config();
      return {list(words[1]), 0,
              context,        config.grid,
              config.block,   config.shared_bytes,
              list(words[2]), list(words[3]),
              config.stream};
    }
    // (function, grid x y z, block x y z, shared bytes, stream, parameters[, extra])
    return {list(words[0]),
            0,
            context,
            {narrow(words[1]), narrow(words[2]), narrow(words[3])},
            {narrow(words[4]), narrow(words[5]), narrow(on_stack[0])},
            narrow(on_stack[1]),
            list(on_stack[3]),
            layout == Arguments::Launch ? list(on_stack[4]) : nullptr,
            on_stack[2]};
  }
};
static_assert(offsetof(CallFrame, return_address) == 56);

}  // namespace coldtrace::agent
