#pragma once

#include <string>

namespace coldtrace {

// A kernel's or function's name, demangled and cut down to fit a line.
std::string short_kernel_name(const std::string& name);

}  // namespace coldtrace
