// Runs a number of steps, and exits with a status: steady [STEPS [STATUS]]
#include <clocale>

#include "gpu.h"

int main(int argc, char** argv) {
  std::setlocale(LC_ALL, "");
  Gpu().run_steps(argc > 1 ? std::atoi(argv[1]) : 100);
  std::puts("done");
  return argc > 2 ? std::atoi(argv[2]) : 0;
}
