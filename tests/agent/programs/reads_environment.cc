// One thread reads the environment while another starts CUDA, which may load the agent.
#include <atomic>
#include <thread>

#include "gpu.h"

int main() {
  setenv("OURS", "1", 1);
  char** const before = environ;
  std::atomic<bool> done{false};
  std::thread reader([&] {
    while (!done) REQUIRE(getenv("OURS") != nullptr);
  });
  const Gpu gpu;
  done = true;
  reader.join();
  REQUIRE(environ == before && getenv("NVTX_INJECTION64_PATH") == nullptr);
}
