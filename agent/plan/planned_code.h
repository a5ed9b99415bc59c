// The code that a plan lists. Whichever of the plan and the program comes first loads each piece, once.
// The plan's functions are for inside a step, and the program's for inside a Hold.
#pragma once

#include "agent/plan/code_calls.h"
#include "agent/plan/plan_file.h"

namespace coldtrace::agent::plan {

// Before any of the rest.
void list_code(Message process);

struct CodeCounts {
  uint32_t listed = 0;
  uint32_t loaded = 0;  // by the plan, as are the kernels
  uint32_t kernels = 0;
  uint32_t stale = 0;
  std::string_view stale_binary;
};
CodeCounts code_counts();

// For the plan, outside a step, since it waits for any library that is being opened.
void find_new_binaries();
bool has_step_to_take();
bool awaits_binaries();
// For the plan: loads one piece of code, or one kernel, into the current context.
void take_step(void* context);

// For the program. True if the load has been done, and its handle is filled in.
bool take_over(const Load& load);
void note_own_load(const Load& load);
void note_unload(uint64_t handle);
// For the program's dlclose, outside a Hold. The plan's own handle must not keep a library loaded.
int close_library(void* library, int (*close)(void*));
// Modules end with their context.
void forget_modules();

}  // namespace coldtrace::agent::plan
