// Sleeps between opening a library that is there already and using it, and before loading GPU code.
#include <string>

#include "gpu.h"

int main() {
  Gpu gpu;
  gpu.run_steps(100);
  void* library = dlopen("libc.so.6", RTLD_NOW);
  usleep(350'000);
  REQUIRE(dlsym(library, "getpid") != nullptr);
  gpu.run_steps(100);
  usleep(350'000);
  gpu.load(std::string(PTX(".param .u64 data")).c_str());
  gpu.run_steps(100);
}
