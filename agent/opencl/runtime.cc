#include "agent/opencl/runtime.h"

#include <dlfcn.h>

#include <atomic>

#include "agent/wrap/loader.h"

namespace coldtrace::agent::opencl {

bool find_runtime(void* function) {
  static std::atomic<bool> is_found{false};
  if (is_found) return true;
  void* library = keep_loaded(function);
  const auto find = [library]<typename Function>(Function& found, const char* name) {
    found = reinterpret_cast<Function>(library != nullptr ? real_dlsym(library, name) : nullptr);
    return found != nullptr;
  };
  is_found = find(runtime.platform_info, "clGetPlatformInfo") &&
             find(runtime.device_info, "clGetDeviceInfo") && find(runtime.kernel_info, "clGetKernelInfo") &&
             find(runtime.event_info, "clGetEventInfo") &&
             find(runtime.event_time, "clGetEventProfilingInfo") &&
             find(runtime.retain_event, "clRetainEvent") && find(runtime.release_event, "clReleaseEvent");
  dlerror();
  return is_found;
}

}  // namespace coldtrace::agent::opencl
