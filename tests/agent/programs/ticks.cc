// A paced service: ticks HZ STALL_EVERY STALL_MS SECONDS. With 0 for HZ it warms up, and then waits for
// input.
#include <string>

#include "gpu.h"
#include "own_timings.h"

namespace {

[[gnu::noinline]] void flush_log(int milliseconds) { usleep(1000 * milliseconds); }

}  // namespace

int main(int /*argc*/, char** argv) {
  const int rate = std::stoi(argv[1]);
  const int stall_every = std::stoi(argv[2]);
  const Gpu gpu;
  gpu.run_steps(100);
  if (rate == 0) return std::getchar() == EOF ? 0 : 1;
  int64_t due = now_ns();
  for (int step = 1; step <= rate * std::stod(argv[4]); ++step) {
    for (int kernel = 0; kernel < 3; ++kernel) REQUIRE(gpu.launch_on(gpu.memory) == CUDA_SUCCESS);
    if (stall_every != 0 && step % stall_every == 0) flush_log(std::stoi(argv[3]));
    REQUIRE(Gpu::wait() == CUDA_SUCCESS);
    due = std::max(due + 1000 * kMillisecond / rate, now_ns());
    sleep_until(due);
  }
}
