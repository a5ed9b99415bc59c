// Uses CUDA, then becomes a second program that uses it too.
#include "gpu.h"

int main(int argc, char** argv) {
  Gpu().run_steps(argc == 1 ? 20 : 30);
  if (argc == 1) execl(argv[0], argv[0], "again", nullptr);
}
