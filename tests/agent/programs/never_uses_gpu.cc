// With no CUDA in the process, there is no sign of the agent: no thread, file, child or driver symbol.
#include <filesystem>

#include "gpu.h"

long entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), std::filesystem::directory_iterator());
}

int main() {
  REQUIRE(entries_in("/proc/self/task") == 1);
  REQUIRE(entries_in("/proc/self/fd") == 4);  // The fourth is the listing itself.
  REQUIRE(waitpid(-1, nullptr, __WALL | WNOHANG) == -1);
  // Merely probing for the driver changes nothing.
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  REQUIRE(dlsym(RTLD_DEFAULT, "cuInit") == nullptr && dlclose(driver) == 0);
  for (void* scope : {RTLD_DEFAULT, RTLD_NEXT, dlopen(nullptr, RTLD_NOW)}) {
    REQUIRE(dlsym(scope, "cuInit") == nullptr && dlerror() != nullptr);
  }
}
