// Threads of a large pool each launch now and then, while the main thread starts late and never rests. It
// prints its id, and runs until its input ends.
#include <poll.h>

#include <thread>
#include <vector>

#include "gpu.h"

int main() {
  const Gpu gpu;
  std::vector<std::jthread> pool(48);
  for (std::jthread& thread : pool) {
    thread = std::jthread([&gpu](const std::stop_token& stop) {
      for (gpu.enter(); !stop.stop_requested(); usleep(60000)) gpu.run_steps(1);
    });
  }
  usleep(500000);
  std::printf("%d\n", gettid());
  std::fflush(stdout);
  for (pollfd input{0, POLLIN}; poll(&input, 1, 1) == 0;) gpu.run_steps(1);
}
