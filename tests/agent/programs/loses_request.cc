// A server with two threads. One request never ends, while the other thread goes on serving.
#include <nvtx3/nvToolsExt.h>
#include <semaphore.h>

#include <thread>

#include "gpu.h"

namespace {

[[gnu::noinline]] void wait_for_reply() {
  sem_t reply;
  sem_init(&reply, 0, 0);
  std::puts("paused");
  std::fflush(stdout);
  sem_wait(&reply);
}

void serve(const Gpu& gpu, int lost_request) {
  gpu.enter();
  for (int request = 0;; ++request, usleep(1000)) {
    nvtxRangePushA("request");
    gpu.run_steps(2);
    if (request == lost_request) wait_for_reply();
    nvtxRangePop();
  }
}

}  // namespace

int main() {
  const Gpu gpu;
  const std::jthread other([&] { serve(gpu, 300); });
  serve(gpu, -1);
}
