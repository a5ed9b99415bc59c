// dlopen and dlsym still act for their caller: its RUNPATH finds the plug-in, and RTLD_NEXT skips the
// plug-in.
#include "gpu.h"

int main() {
  void* plugin = dlopen("libloader_plugin.so", RTLD_NOW);
  REQUIRE(plugin != nullptr);
  auto* find_next = reinterpret_cast<void* (*)(const char*)>(dlsym(plugin, "find_next"));
  // Only the plug-in's own scope holds its dependency.
  REQUIRE(find_next("standin_set_observer") != nullptr);
  REQUIRE(find_next("find_next") == nullptr);
  // From the program, the agent's own dlsym is the next one.
  REQUIRE(dlsym(RTLD_NEXT, "dlsym") == dlsym(RTLD_DEFAULT, "dlsym"));
}
