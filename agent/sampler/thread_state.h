// Whether another thread of this process is running, and if not, what it waits for.
#pragma once

#include "common/wait_kind.h"

namespace coldtrace::agent::sampler {

struct ThreadState {
  WaitKind kind;
  ring::DefinitionId target_name = 0;
  std::optional<SystemCall> call;  // of a blocked thread, where the kernel shows it

  bool is_blocked() const { return kind.wait != ring::Wait::None; }
};

// Call once, on the sampler's thread, which it gives an empty descriptor table of its own.
void prepare_to_read_states();
// False if this thread may open nothing, or /proc does not show the process under its own numbers.
bool can_use_proc();

ThreadState read_state(uint32_t thread);

}  // namespace coldtrace::agent::sampler
