// Writes more than a pipe holds, and reads the pipe once stdin has ended. A signal or a stop would cut the
// write short, and then the program fails.
#include <array>
#include <thread>
#include <vector>

#include "gpu.h"

int main() {
  const Gpu gpu;
  gpu.run_steps(300);
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const std::jthread reader([&] {
    std::vector<char> bytes(4096);
    while (read(STDIN_FILENO, bytes.data(), bytes.size()) > 0) continue;
    while (read(ends[0], bytes.data(), bytes.size()) > 0) continue;
  });
  const std::vector<char> bytes(1 << 20);
  std::puts("paused");
  std::fflush(stdout);
  REQUIRE(write(ends[1], bytes.data(), bytes.size()) == std::ssize(bytes));
  close(ends[1]);
}
