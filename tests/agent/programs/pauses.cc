// Pauses before and after a number of steps, so that the test can meddle: pauses STEPS
#include "gpu.h"

int main(int /*argc*/, char** argv) {
  const Gpu gpu;
  pause_for_test();
  gpu.run_steps(std::atoi(argv[1]));
  pause_for_test();
  gpu.run_steps(10);
}
