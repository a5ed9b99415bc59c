// Ends by a signal after 100 steps: dies abort|fault|term|handled-term
#include <sys/resource.h>

#include <csignal>
#include <string_view>

#include "gpu.h"

int main(int /*argc*/, char** argv) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  Gpu().run_steps(100);
  const std::string_view how = argv[1];
  if (how == "abort") std::abort();
  if (how == "fault") raise(SIGSEGV);
  if (how == "handled-term") std::signal(SIGTERM, [](int) { _exit(5); });
  kill(getpid(), SIGTERM);
  pause();
}
