// Overwrites the tracer's shared memory with noise, as a wild write might.
#include <random>

#include "gpu.h"
#include "region.h"

int main() {
  Gpu().run_steps(100);
  auto* words = reinterpret_cast<uint32_t*>(find_region());
  std::mt19937 random(1);
  // Small values, past the header, so that much of it looks plausible.
  for (size_t index = 64; index < (4U << 20); ++index) words[index] = random() % (1U << (random() % 14));
  usleep(100000);
}
