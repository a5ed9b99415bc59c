#include "agent/driver.h"

#include <dlfcn.h>

#include <cstdio>

#include "agent/recorder/definitions.h"
#include "agent/wrap/loader.h"

namespace coldtrace::agent {
namespace {

constexpr int kComputeMajor = 75;
constexpr int kComputeMinor = 76;

template <typename Function>
void find(Function& function, const char* name) {
  function = reinterpret_cast<Function>(find_in_driver(name));
}

}  // namespace

void* find_in_driver(const char* name) {
  // The handle is kept open: pointers into the driver must outlive the program's own dlclose.
  void* library = real_dlopen(kDriverLibrary, RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? real_dlsym(library, name) : nullptr;
}

void find_driver_queries() {
  find(driver.version, "cuDriverGetVersion");
  find(driver.loading_mode, "cuModuleGetLoadingMode");
  find(driver.device_count, "cuDeviceGetCount");
  find(driver.device_name, "cuDeviceGetName");
  find(driver.device_address, "cuDeviceGetPCIBusId");
  find(driver.device_attribute, "cuDeviceGetAttribute");
  find(driver.current_context, "cuCtxGetCurrent");
  find(driver.current_device, "cuCtxGetDevice");
  find(driver.limit, "cuCtxGetLimit");
  find(driver.function_name, "cuFuncGetName");
  find(driver.kernel_name, "cuKernelGetName");
  find(driver.function_parameter, "cuFuncGetParamInfo");
  find(driver.kernel_parameter, "cuKernelGetParamInfo");
  find(driver.graph_nodes, "cuGraphGetNodes");
  find(driver.node_type, "cuGraphNodeGetType");
  find(driver.child_graph, "cuGraphChildGraphNodeGetGraph");
  find(driver.kernel_node, "cuGraphKernelNodeGetParams_v2");
  find(driver.allocation_node, "cuGraphMemAllocNodeGetParams");
  find(driver.pointer_attributes, "cuPointerGetAttributes");
  find(driver.primary_state, "cuDevicePrimaryCtxGetState");
  find(driver.retain_primary, "cuDevicePrimaryCtxRetain");
  find(driver.release_primary, "cuDevicePrimaryCtxRelease_v2");
  find(driver.set_context, "cuCtxSetCurrent");
  find(driver.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
  find(driver.create_event, "cuEventCreate");
  find(driver.record_context, "cuCtxRecordEvent");
  find(driver.query_event, "cuEventQuery");
  find(driver.destroy_event, "cuEventDestroy_v2");
  find(driver.context_id, "cuCtxGetId");
  find(driver.record_event, "cuEventRecord");
  find(driver.time_between, "cuEventElapsedTime");
}

const char* name_of_kernel(void* function) {
  for (const auto query : {driver.function_name, driver.kernel_name}) {
    if (const char* name = nullptr; query != nullptr && query(&name, function) == kSuccess && name != nullptr)
      return name;
  }
  return nullptr;
}

void describe_context(int device) {
  if (device < 0 && (driver.current_device == nullptr || driver.current_device(&device) != kSuccess)) return;
  static std::atomic<uint64_t> described{0};  // Some libraries retain the context at every call.
  if (device < 64 && (described.fetch_or(1ULL << device) >> device & 1) != 0) return;
  std::array<char, 32> key{};
  snprintf(key.data(), key.size(), "context.%d", device);
  std::array<char, 32> address{"unknown"};
  if (driver.device_address != nullptr) driver.device_address(address.data(), address.size() - 1, device);
  define_fact(key.data(), address.data());
}

unsigned current_architecture() {
  if (driver.current_device == nullptr || driver.device_attribute == nullptr) return 0;
  int device = 0;
  int major = 0;
  int minor = 0;
  if (driver.current_device(&device) != kSuccess) device = 0;
  driver.device_attribute(&major, kComputeMajor, device);
  driver.device_attribute(&minor, kComputeMinor, device);
  return static_cast<unsigned>(10 * major + minor);
}

void describe_devices() {
  std::array<char, 256> text{};
  int version = 0;
  if (driver.version != nullptr && driver.version(&version) == kSuccess) {
    snprintf(text.data(), text.size(), "%d.%d", version / 1000, version % 1000 / 10);
    define_fact("driver", text.data());
  }
  constexpr int kEager = 1;
  if (int mode = 0; driver.loading_mode != nullptr && driver.loading_mode(&mode) == kSuccess)
    define_fact("module-loading", mode == kEager ? "eager" : "lazy");
  int count = 0;
  if (driver.device_count == nullptr || driver.device_name == nullptr || driver.device_attribute == nullptr ||
      driver.device_count(&count) != kSuccess) {
    return;
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int major = 0;
    int minor = 0;
    if (driver.device_name(text.data(), static_cast<int>(text.size()) - 1, ordinal) != kSuccess) continue;
    driver.device_attribute(&major, kComputeMajor, ordinal);
    driver.device_attribute(&minor, kComputeMinor, ordinal);
    const ring::Device device{static_cast<uint32_t>(ordinal), define_name(text.data()),
                              static_cast<uint32_t>(major), static_cast<uint32_t>(minor)};
    define(ring::DefinitionKind::Device, &device, sizeof device);
  }
}

}  // namespace coldtrace::agent
