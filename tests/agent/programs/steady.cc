// Runs a number of steps, and exits with a status: steady [STEPS [STATUS]]
#include "gpu.h"

int main(int argc, char** argv) {
  Gpu().run_steps(argc > 1 ? std::atoi(argv[1]) : 100);
  std::puts("done");
  return argc > 2 ? std::atoi(argv[2]) : 0;
}
