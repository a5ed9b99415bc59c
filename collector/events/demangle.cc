#include "collector/events/demangle.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace coldtrace {
namespace {

// SYCL names a kernel after the type of its name or its lambda. The compiler adds a second kernel for a range
// that was rounded up, whose type holds the first.
std::string sycl_kernel_name(std::string name) {
  constexpr std::string_view kVersion = "_V1::";
  for (size_t at = name.find(kVersion); at != name.npos; at = name.find(kVersion, at))
    name.erase(at, kVersion.size());
  constexpr std::string_view kWrapper = "sycl::detail::__pf_kernel_wrapper<";
  if (name.starts_with(kWrapper) && name.ends_with('>')) {
    name = name.substr(kWrapper.size(), name.size() - kWrapper.size() - 1);
    name.erase(name.find_last_not_of(' ') + 1);
  }
  return name;
}

}  // namespace

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  if (text == nullptr) return name;
  constexpr std::string_view kTypeName = "typeinfo name for ";
  const std::string_view whole = text.get();
  return whole.starts_with(kTypeName) ? sycl_kernel_name(std::string(whole.substr(kTypeName.size())))
                                      : std::string(whole);
}

}  // namespace coldtrace
