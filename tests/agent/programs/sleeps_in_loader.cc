// Starts CUDA, and then opens a library: sleeps_in_loader PLUGIN
#include "gpu.h"

int main(int /*argc*/, char** argv) {
  Gpu().run_steps(1);
  REQUIRE(dlopen(argv[1], RTLD_NOW) != nullptr);
}
