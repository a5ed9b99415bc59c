#pragma once

#include <string>

namespace coldtrace {

// "off" if any GPU of this machine is out of persistence mode, "on" if none is, and empty if NVML
// does not say. Opening NVML can hold up a running program, and can hide a cold start: ask afterwards.
std::string ask_for_persistence_mode();

}  // namespace coldtrace
