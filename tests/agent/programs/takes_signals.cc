// Launches in a storm of signals, then expects a signal that it has blocked to wait for it.
#include <sys/time.h>

#include <csignal>

#include "gpu.h"

int main() {
  const Gpu gpu;
  std::signal(SIGALRM, [](int) {});
  const itimerval storm{{0, 100}, {0, 100}};
  setitimer(ITIMER_REAL, &storm, nullptr);
  gpu.run_steps(20000);

  // Fatal if any thread of the agent's will take it.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  kill(getpid(), SIGUSR1);
  int received = 0;
  REQUIRE(sigwait(&blocked, &received) == 0 && received == SIGUSR1);
}
