// The native stack of another process's thread. Each processor has its own way, in the folder of its name.
#pragma once

#include "collector/attach/remote_memory.h"
#include "collector/host/unwinder.h"
#include "common/wait_kind.h"

namespace coldtrace {

struct NativeStack {
  uint64_t stack_pointer = 0;  // 0 if it is not known
  std::vector<NativeFrame> frames;
};

NativeStack stack_of_blocked(const SystemCall& call, const RemoteMemory& memory, Unwinder& unwinder);
// Empty if the kernel refuses.
NativeStack stack_of_running(int task, const RemoteMemory& memory, Unwinder& unwinder);

}  // namespace coldtrace
