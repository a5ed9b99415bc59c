// Two threads that take two mutexes in opposite orders: deadlocks STEPS [beside]
// With `beside`, they are not the loop's thread, which goes on.
#include <barrier>
#include <mutex>
#include <string>
#include <thread>

#include "gpu.h"

namespace {

std::mutex first;
std::mutex second;
std::barrier both_have_one(2);

[[gnu::noinline]] void take_both(const Gpu& gpu, std::mutex& one, std::mutex& other) {
  gpu.enter();
  gpu.run_steps(1);
  const std::lock_guard own(one);
  both_have_one.arrive_and_wait();
  const std::lock_guard wanted(other);
}

}  // namespace

int main(int argc, char** argv) {
  REQUIRE(argc > 1);
  const Gpu gpu;
  gpu.run_steps(std::stoi(argv[1]));
  std::puts("paused");
  std::fflush(stdout);
  const std::jthread helper([&] { take_both(gpu, second, first); });
  if (argc == 2) take_both(gpu, first, second);
  const std::jthread other([&] { take_both(gpu, first, second); });
  for (;; usleep(1000)) gpu.run_steps(1);
}
