// Says how many times SIGTERM has come by the time that SIGUSR2 does.
#include <csignal>

#include "gpu.h"

int main() {
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGTERM);
  sigaddset(&awaited, SIGUSR2);
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  Gpu().run_steps(10);
  for (int count = 0, signal = 0; signal != SIGUSR2; count += signal == SIGTERM ? 1 : 0) {
    std::printf("%d\n", count);
    std::fflush(stdout);
    sigwait(&awaited, &signal);
  }
}
