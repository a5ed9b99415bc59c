#include "collector/host/nvml.h"

#include <dlfcn.h>

#include <cstdlib>

#include "collector/host/system.h"
#include "common/settings.h"

namespace coldtrace {
namespace {

constexpr int kSuccess = 0;
constexpr int kInsufficientSize = 7;
constexpr int kFunctionNotFound = 13;
constexpr int kMultiprocessorClock = 1;

// A private collector is given the program's LD_LIBRARY_PATH under another name, for this alone.
void* open_library() {
  const std::string name = "libnvidia-ml.so.1";
  const char* path = getenv("COLDTRACE_LIBRARY_PATH");
  for (const std::string_view folder : split(path != nullptr ? path : "", ":")) {
    if (void* library = dlopen((std::string(folder) + "/" + name).c_str(), RTLD_NOW | RTLD_LOCAL))
      return library;
  }
  return dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace

template <typename... Arguments>
int Nvml::call(const char* name, Arguments... arguments) const {
  auto* function =
      library_ != nullptr ? reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name)) : nullptr;
  return function != nullptr ? function(arguments...) : kFunctionNotFound;
}

Nvml::Nvml() {
  if (const std::string_view wish = setting("COLDTRACE_NVML"); !wish.empty() && parse_switch(wish) != true) {
    trouble_ = "COLDTRACE_NVML is " + std::string(wish) + "; unset it, or set it to 1";
    return;
  }
  library_ = open_library();
  if (library_ == nullptr) {
    trouble_ =
        "there is no libnvidia-ml.so.1; install the driver's utilities, or give the container the capability "
        "utility";
  } else if (const int error = call("nvmlInit_v2"); error != kSuccess) {
    trouble_ = "NVML failed with error " + std::to_string(error) + "; check nvidia-smi";
    library_ = nullptr;
  }
}

Nvml::~Nvml() { call("nvmlShutdown"); }

std::string Nvml::persistence_mode() const {
  std::string answer;
  unsigned count = 0;
  call("nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count && answer != "off"; ++index) {
    void* handle = nullptr;
    int mode = 0;
    if (call("nvmlDeviceGetHandleByIndex_v2", index, &handle) == kSuccess &&
        call("nvmlDeviceGetPersistenceMode", handle, &mode) == kSuccess)
      answer = mode != 0 ? "on" : "off";
  }
  return answer;
}

bool Nvml::has_idled(const std::string& pci_address) const {
  struct {
    unsigned gpu;
    unsigned memory;
  } percent{100, 0};
  void* handle = nullptr;
  return call("nvmlDeviceGetHandleByPciBusId_v2", pci_address.c_str(), &handle) == kSuccess &&
         call("nvmlDeviceGetUtilizationRates", handle, &percent) == kSuccess && percent.gpu < 100;
}

int64_t Nvml::count_processes(const std::string& pci_address) const {
  void* handle = nullptr;
  unsigned count = 0;
  const bool has_some =
      call("nvmlDeviceGetHandleByPciBusId_v2", pci_address.c_str(), &handle) == kSuccess &&
      call("nvmlDeviceGetComputeRunningProcesses_v3", handle, &count, nullptr) == kInsufficientSize;
  return has_some ? count : 0;
}

std::optional<host_sample::GpuState> Nvml::clocks_of(uint32_t device, const std::string& pci_address) const {
  void* handle = nullptr;
  if (call("nvmlDeviceGetHandleByPciBusId_v2", pci_address.c_str(), &handle) != kSuccess) return std::nullopt;
  unsigned clock = 0;
  unsigned top_clock = 0;
  unsigned long long reasons = 0;
  call("nvmlDeviceGetClockInfo", handle, kMultiprocessorClock, &clock);
  call("nvmlDeviceGetMaxClockInfo", handle, kMultiprocessorClock, &top_clock);
  if (call("nvmlDeviceGetCurrentClocksEventReasons", handle, &reasons) == kFunctionNotFound)
    call("nvmlDeviceGetCurrentClocksThrottleReasons", handle, &reasons);
  return host_sample::GpuState{device, 0, clock, top_clock, static_cast<int64_t>(reasons & UINT32_MAX)};
}

}  // namespace coldtrace
