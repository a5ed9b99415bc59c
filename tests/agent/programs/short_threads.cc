// Runs one step on each of 10,000 threads, eight at a time.
#include <array>
#include <thread>

#include "gpu.h"

int main() {
  const Gpu gpu;
  for (int round = 0; round < 1250; ++round) {
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&gpu] {
        gpu.enter();
        gpu.run_steps(1);
      });
    }
  }
}
