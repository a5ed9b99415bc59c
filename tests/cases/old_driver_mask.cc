// Preloaded after the agent, it hides the queries that a driver before 545 lacks. The agent finds them with
// the next dlsym.
#include <dlfcn.h>

#include <string_view>

extern "C" void* dlsym(void* handle, const char* name) noexcept {
  const std::string_view wanted = name;
  for (const std::string_view hidden :
       {"cuFuncGetParamInfo", "cuKernelGetParamInfo", "cuFuncGetName", "cuKernelGetName"}) {
    if (wanted == hidden) return nullptr;
  }
  return reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"))(handle, name);
}
