#include "collector/cli/probe.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdint>

#include "collector/cli/verbs.h"

namespace coldtrace {
namespace {

template <typename... Args>
bool call(void* driver, const char* name, Args... args) {
  auto* function = reinterpret_cast<int (*)(Args...)>(dlsym(driver, name));
  return function != nullptr && function(args...) == 0;
}

ProbeResult fill_some_memory() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) return ProbeResult::NoDriver;
  if (!call(driver, "cuInit", 0U)) return ProbeResult::NoDevice;
  constexpr size_t kBytes = 1U << 20;
  void* context = nullptr;
  uint64_t memory = 0;
  const bool worked =
      call(driver, "cuDevicePrimaryCtxRetain", &context, 0) && call(driver, "cuCtxSetCurrent", context) &&
      call(driver, "cuMemAlloc_v2", &memory, kBytes) &&
      call(driver, "cuMemsetD8_v2", memory, uint8_t{0}, kBytes) && call(driver, "cuCtxSynchronize");
  return worked ? ProbeResult::Worked : ProbeResult::NoContext;
}

}  // namespace

int run_probe() {
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);  // Whatever the agent would say, doctor says.
  return static_cast<int>(fill_some_memory());
}

}  // namespace coldtrace
