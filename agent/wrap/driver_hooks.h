// cuInit, which starts tracing, and cuGetProcAddress, which hands out the other wrappers.
#pragma once

namespace coldtrace::agent {

// Makes what a program that looks `original` up gets instead.
using WrapFunction = void* (*)(void* original);

// Null for any other symbol.
WrapFunction find_driver_hook(const char* symbol);

// The program is about to load the driver.
void note_driver_sought();
bool driver_was_sought();

bool inside_wrapped_init();

}  // namespace coldtrace::agent
