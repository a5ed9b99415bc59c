// The thread that carries a plan out. If any of its steps fails, the program does that work itself.
#pragma once

#include <optional>

#include "agent/plan/plan_file.h"

namespace coldtrace::agent::plan {

// `device` is given if the program has made its context already. Only the first call counts.
void start_worker(Message process, std::optional<uint32_t> device);
bool has_worker_started();
bool has_worker_ended();
// False in a forked child.
bool is_worker_in_this_process();

// It takes no step after the one that is under way.
void stop_worker();
// The same, and the program does not want the plan's contexts.
void abandon_plan();
// The driver must not be torn down under a step. Call before the exit handlers run.
void stop_for_exit();

// A process gets one line about its plan, at most.
void complain(const char* format, std::string_view detail = {});

}  // namespace coldtrace::agent::plan
