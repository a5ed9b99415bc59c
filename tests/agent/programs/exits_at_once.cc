// Leaves through _exit, which runs no handlers.
#include "gpu.h"

int main() {
  Gpu().run_steps(100);
  _exit(7);
}
