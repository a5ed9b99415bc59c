// One thread calls _exit. Main returns once it sees that the agent is holding that thread up.
#include <thread>

#include "gpu.h"
#include "region.h"

int main() {
  Gpu().run_steps(100);
  const coldtrace::ring::Header& header = find_region()->header;
  std::thread([] { _exit(3); }).detach();
  while (header.exited == 0) {
  }
}
