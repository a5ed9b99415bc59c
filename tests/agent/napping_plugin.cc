// Sleeps while the loader's lock is held: for a moment or, with NAP_UNTIL_INPUT, until input ends.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

[[gnu::constructor]] static void nap() {
  usleep(200);
  if (std::getenv("NAP_UNTIL_INPUT") == nullptr) return;
  std::puts("napping");
  std::fflush(stdout);
  std::getchar();
}
