// Returns from main while other threads are still launching.
#include <thread>

#include "gpu.h"

int main() {
  static const Gpu gpu;
  for (int index = 0; index < 4; ++index) {
    std::thread([] {
      gpu.enter();
      while (gpu.launch_on(gpu.memory) == CUDA_SUCCESS && Gpu::wait() == CUDA_SUCCESS) usleep(10);
    }).detach();
  }
  gpu.run_steps(1000);
}
