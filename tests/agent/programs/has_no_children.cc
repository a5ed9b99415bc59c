// A program that waits for all its children must not meet the collector: has_no_children [subreaper]
#include <sys/prctl.h>

#include <csignal>

#include "gpu.h"

int main(int argc, char** /*argv*/) {
  if (argc > 1) REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
  std::signal(SIGCHLD, [](int) { _exit(98); });
  Gpu().run_steps(100);
  REQUIRE(wait(nullptr) == -1 && errno == ECHILD);
}
