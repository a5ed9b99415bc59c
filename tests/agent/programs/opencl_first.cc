// Lists OpenCL's devices, as MPI does, and then uses CUDA. With an argument, it makes a queue in between.
#include "gpu.h"

namespace {

template <typename Result, typename... Arguments>
Result call(const char* name, Arguments... arguments) {
  void* function = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name);
  REQUIRE(function != nullptr);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

}  // namespace

int main(int argc, char** /*argv*/) {
  constexpr unsigned long kAnyDevice = 0xFFFFFFFF;
  void* platform = nullptr;
  void* device = nullptr;
  REQUIRE(call<int>("clGetPlatformIDs", 1, &platform, nullptr) == 0);
  REQUIRE(call<int>("clGetDeviceIDs", platform, kAnyDevice, 1, &device, nullptr) == 0);
  if (argc > 1) {
    void* context = call<void*>("clCreateContext", nullptr, 1, &device, nullptr, nullptr, nullptr);
    REQUIRE(call<void*>("clCreateCommandQueue", context, device, 0UL, nullptr) != nullptr);
  }
  Gpu().run_steps(100);
}
