// The life of tracing in one process.
#pragma once

#include <cstdint>

#include "proto/control.h"

namespace coldtrace::agent {

// When the program's cuInit began and ended; zeros if we were not there to see it.
struct DriverStart {
  uint64_t start = 0;
  uint64_t end = 0;
};

// Starts tracing, the first time only. A thread that comes second waits for the first.
void start_session(DriverStart driver_start);

// The same for OpenCL. True if its commands are to get device times.
bool start_opencl_session();
// Until then, CUDA can still come first.
void note_opencl_queue();
// OpenCL's devices are numbered after CUDA's, if that came first.
uint32_t first_opencl_device();
// True if OpenCL did, and so CUPTI stays out.
bool began_with_opencl();

// Starts a session in a process that was never prepared, which stays dormant until `coldtrace attach` asks.
control::Outcome start_injected_session();

// False if the agent was not preloaded. Then there is no level `light`, and captures go unseen.
bool has_wrappers();

// Call whenever CUPTI has been started.
void flush_before_cupti_exits();

// Says why there is nothing to trace, the first time only.
void report_failed_init(int result);

// Hands everything over, and lets a private collector print its report. Safe in a signal handler.
void end_session();

}  // namespace coldtrace::agent
