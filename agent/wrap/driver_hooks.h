// Wrappers around the driver's entry points, reached by direct linking, dlsym or cuGetProcAddress.
#pragma once

namespace coldtrace::agent {

struct DriverHook {
  const char* symbol;
  void* exported;                 // what a program that links the driver gets
  void* (*wrap)(void* original);  // what a program that looks `original` up gets
};

// Null for a symbol that is not wrapped.
const DriverHook* find_driver_hook(const char* symbol);

// The program is about to load the driver.
void note_driver_sought();
bool driver_was_sought();

bool inside_wrapped_init();

}  // namespace coldtrace::agent
