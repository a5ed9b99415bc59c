#include "tests/bench/launch_switch.h"

#include <cuda.h>
#include <dlfcn.h>

#include <string_view>

namespace {

decltype(&cuGetProcAddress) wrapped_find;
decltype(&cuGetProcAddress) direct_find;

decltype(&dlsym) unhooked_dlsym() {
  return reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
}

// One for each of the default stream's two meanings.
template <typename Function, bool PerThread>
struct Switch;

template <typename... Args, bool PerThread>
struct Switch<CUresult(Args...), PerThread> {
  static inline void* ways[2];
  static CUresult call(Args... args) {
    switch_was_used = true;
    return reinterpret_cast<CUresult (*)(Args...)>(ways[through_wrapper])(args...);
  }

  static void* install(void* direct, void* wrapped) {
    ways[0] = direct;
    ways[1] = wrapped;
    return reinterpret_cast<void*>(call);
  }
};

template <bool PerThread>
void* switched(std::string_view name, void* direct, void* wrapped) {
  if (name.ends_with("_ptsz")) return switched<true>(name.substr(0, name.size() - 5), direct, wrapped);
  if (name == "cuLaunchKernel") return Switch<decltype(cuLaunchKernel), PerThread>::install(direct, wrapped);
  return name == "cuLaunchKernelEx" ? Switch<decltype(cuLaunchKernelEx), PerThread>::install(direct, wrapped)
                                    : wrapped;
}

CUresult find_switched(const char* name, void** address, int version, cuuint64_t flags,
                       CUdriverProcAddressQueryResult* status) {
  void* direct = nullptr;
  direct_find(name, &direct, version, flags, nullptr);
  const CUresult result = wrapped_find(name, address, version, flags, status);
  *address = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? switched<true>(name, direct, *address)
                                                                    : switched<false>(name, direct, *address);
  if (std::string_view(name) == "cuGetProcAddress" && version >= 12000)
    *address = reinterpret_cast<void*>(find_switched);
  return result;
}

CUresult find_switched_without_status(const char* name, void** address, int version, cuuint64_t flags) {
  return find_switched(name, address, version, flags, nullptr);
}

}  // namespace

// Comes before the agent's own.
extern "C" void* dlsym(void* handle, const char* name) noexcept {
  void* found = reinterpret_cast<decltype(&dlsym)>(unhooked_dlsym()(RTLD_NEXT, "dlsym"))(handle, name);
  const std::string_view wanted = name;
  if (found == nullptr || !wanted.starts_with("cu")) return found;
  if (wanted == "cuGetProcAddress") return reinterpret_cast<void*>(find_switched_without_status);
  if (wanted != "cuGetProcAddress_v2") return switched<false>(wanted, unhooked_dlsym()(handle, name), found);
  wrapped_find = reinterpret_cast<decltype(wrapped_find)>(found);
  direct_find = reinterpret_cast<decltype(direct_find)>(unhooked_dlsym()(handle, name));
  return reinterpret_cast<void*>(find_switched);
}
