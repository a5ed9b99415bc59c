// Forks before CUDA, when the child may use it, and after, when the child must just be left alone.
#include <thread>

#include "gpu.h"

int main() {
  const pid_t early = fork();
  const Gpu gpu;
  gpu.run_steps(early == 0 ? 30 : 50);
  if (early == 0) return 0;
  REQUIRE(exits_cleanly(early));
  for (int way_out = 0; way_out < 3; ++way_out) {
    const pid_t late = fork();
    if (late == 0 && way_out == 0) std::exit(0);
    if (late == 0 && way_out == 1) _exit(0);
    if (late == 0) pthread_exit(nullptr);
    REQUIRE(exits_cleanly(late));
  }
  REQUIRE(std::system("true") == 0);
  gpu.run_steps(50);
}
