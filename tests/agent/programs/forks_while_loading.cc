// Forks while the agent is busy on another thread. Each child must still be able to load a library.
#include <thread>

#include "gpu.h"

int main() {
  Gpu gpu;
  const std::jthread loader([&gpu](const std::stop_token& stop) {
    gpu.enter();
    while (!stop.stop_requested()) gpu.load(PTX(".param .u64 data"));
  });
  for (int round = 0; round < 100; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(dlopen("libresolv.so.2", RTLD_NOW) == nullptr ? 1 : 0);
    }
    REQUIRE(exits_cleanly(child));
  }
}
