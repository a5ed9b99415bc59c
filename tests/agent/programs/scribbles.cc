// Overwrites the tracer's shared memory with noise, as a wild write might.
#include <fstream>
#include <random>
#include <string>

#include "gpu.h"

int main() {
  Gpu().run_steps(100);
  std::ifstream maps("/proc/self/maps");
  std::string line;
  while (std::getline(maps, line) && line.find("memfd:coldtrace") == std::string::npos) {
  }
  auto* words = reinterpret_cast<uint32_t*>(std::stoull(line, nullptr, 16));
  std::mt19937 random(1);
  // Small values, past the header, so that much of it looks plausible.
  for (size_t index = 64; index < (4U << 20); ++index) words[index] = random() % (1U << (random() % 14));
  usleep(100000);
}
