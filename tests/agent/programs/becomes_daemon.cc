// Leaves its session and closes every descriptor before it starts CUDA. Its own files then take their
// numbers, and must stay empty. It ends by making a file named `done`. With an argument, it closes them all
// again in mid-run, which the real driver does not survive.
#include <fcntl.h>

#include "gpu.h"

int main(int argc, char** /*argv*/) {
  if (fork() != 0) return 0;
  setsid();
  if (fork() != 0) _exit(0);
  REQUIRE(close_range(0, ~0U, 0) == 0);
  for (int number = 0; number < 3; ++number) open("data", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  const Gpu gpu;
  gpu.run_steps(50);
  if (argc > 1) REQUIRE(close_range(0, ~0U, 0) == 0);
  gpu.run_steps(50);
  creat("done", 0600);
}
