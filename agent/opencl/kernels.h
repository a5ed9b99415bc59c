// What the agent remembers about each kernel object.
#pragma once

#include "agent/opencl/runtime.h"
#include "proto/ring.h"

namespace coldtrace::agent::opencl {

// After a build, a program's kernels are new again.
void note_build(Word program);
// Its handle may have been another's.
void note_new_kernel(Word kernel);
// For a call that the runtime has accepted.
void note_argument(Word kernel, uint32_t index, size_t size, const void* value);

struct KernelLaunch {
  ring::DefinitionId name = 0;
  uint32_t scalars = 0;
  bool is_first = false;
};

// A runtime may compile a kernel once for each size of work-group, so each size is a first launch.
KernelLaunch note_launch(Word kernel, const std::array<uint32_t, 3>& group);

}  // namespace coldtrace::agent::opencl
