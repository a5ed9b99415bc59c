// Closes every descriptor, as a daemon does, and reuses the numbers for a file that must stay empty.
#include <sys/mman.h>

#include "gpu.h"

int main() {
  const Gpu gpu;
  gpu.run_steps(50);
  for (int number = 3; number < 1024; ++number) close(number);
  const int file = memfd_create("own", 0);
  for (int number = 0; number < 64; ++number) REQUIRE(dup(file) > 0);
  usleep(300000);
  gpu.run_steps(50);
  REQUIRE(lseek(file, 0, SEEK_END) == 0);
}
