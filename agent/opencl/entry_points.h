// The agent's exports for programs that link OpenCL's loader, and the same for those that open it.
#pragma once

namespace coldtrace::agent::opencl {

// It uses no function of libc.
bool is_wrapped(const char* name);

// What dlsym should give for `original`. Only the loader's functions get a wrapper, and only one loader's.
void* wrap(const char* name, void* original);

}  // namespace coldtrace::agent::opencl
