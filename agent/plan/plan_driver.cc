#include "agent/plan/plan_driver.h"

#include <dlfcn.h>

#include "agent/driver.h"
#include "agent/wrap/loader.h"

namespace coldtrace::agent::plan {

bool PlanDriver::open() {
  void* library = real_dlopen(kDriverLibrary, RTLD_NOW);
  if (library == nullptr) return false;
  const auto find = [library]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(real_dlsym(library, name));
    return function != nullptr;
  };
  find(load_library, "cuLibraryLoadData");
  find(unload_library, "cuLibraryUnload");
  find(library_kernel, "cuLibraryGetKernel");
  find(kernel_function, "cuKernelGetFunction");
  find(load_function, "cuFuncLoad");
  return find(init, "cuInit") && find(device_name, "cuDeviceGetName") &&
         find(retain_primary, "cuDevicePrimaryCtxRetain") &&
         find(release_primary, "cuDevicePrimaryCtxRelease_v2") && find(set_context, "cuCtxSetCurrent") &&
         find(current_context, "cuCtxGetCurrent") &&
         find(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode") && find(limit, "cuCtxGetLimit") &&
         find(set_limit, "cuCtxSetLimit") && find(load_module, "cuModuleLoadData") &&
         find(module_function, "cuModuleGetFunction") && find(function_attribute, "cuFuncGetAttribute") &&
         find(create_graph, "cuGraphCreate") && find(add_kernel_node, "cuGraphAddKernelNode") &&
         find(instantiate, "cuGraphInstantiateWithFlags") && find(destroy_executable, "cuGraphExecDestroy") &&
         find(destroy_graph, "cuGraphDestroy");
}

}  // namespace coldtrace::agent::plan
