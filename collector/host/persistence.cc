#include "collector/host/persistence.h"

#include <dlfcn.h>

namespace coldtrace {
namespace {

// NVML returns 0 for success.
template <typename... Arguments>
bool call(void* library, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == 0;
}

}  // namespace

std::string ask_for_persistence_mode() {
  void* nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (nvml == nullptr || !call(nvml, "nvmlInit_v2")) return {};
  std::string answer;
  unsigned count = 0;
  call(nvml, "nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count && answer != "off"; ++index) {
    void* device = nullptr;
    int mode = 0;
    if (call(nvml, "nvmlDeviceGetHandleByIndex_v2", index, &device) &&
        call(nvml, "nvmlDeviceGetPersistenceMode", device, &mode))
      answer = mode != 0 ? "on" : "off";
  }
  call(nvml, "nvmlShutdown");
  return answer;
}

}  // namespace coldtrace
