#include "collector/events/demangle.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace coldtrace {

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text != nullptr ? text.get() : name;
}

}  // namespace coldtrace
