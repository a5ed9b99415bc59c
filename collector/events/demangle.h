#pragma once

#include <string>

namespace coldtrace {

// A C++ symbol as its source spells it. Any other name comes back as it is.
std::string demangle(const std::string& name);

}  // namespace coldtrace
