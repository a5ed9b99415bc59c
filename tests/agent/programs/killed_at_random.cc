// Starts workers one by one, and kills each at a random moment, a third of them during start-up. For each it
// prints the pid, and the launches that had returned: killed_at_random WORKERS SEED
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <random>
#include <thread>

#include "gpu.h"

namespace {

[[noreturn]] void work(std::atomic<long>& launches) {
  for (const Gpu gpu;;) {
    REQUIRE(gpu.launch_on(gpu.memory) == CUDA_SUCCESS);
    ++launches;
    REQUIRE(Gpu::wait() == CUDA_SUCCESS);
    // Or a busy machine could let the rings fill.
    while (launches > 50'000) pause();
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  using Clock = std::chrono::steady_clock;
  auto& launches = *static_cast<std::atomic<long>*>(
      mmap(nullptr, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::mt19937 random(std::atoi(argv[2]));
  Clock::duration start_up{};
  for (int round = 0; round < std::atoi(argv[1]); ++round) {
    launches = 0;
    const Clock::time_point start = Clock::now();
    const pid_t worker = fork();
    if (worker == 0) work(launches);
    if (round % 3 == 2) {
      std::this_thread::sleep_for(start_up * (random() % 1000) / 1000);
    } else {
      while (launches == 0) REQUIRE(usleep(100) == 0 && waitpid(worker, nullptr, WNOHANG) == 0);
      start_up = Clock::now() - start;
      usleep(random() % 2000);
    }
    int status = 0;
    REQUIRE(kill(worker, SIGKILL) == 0 && waitpid(worker, &status, 0) == worker &&
            WTERMSIG(status) == SIGKILL);
    std::printf("%d=%ld\n", worker, launches.load());
  }
}
