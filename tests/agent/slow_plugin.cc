// A library that takes its time to load.
#include <unistd.h>

extern "C" int plugin_entry() { return 0; }

namespace {
__attribute__((constructor)) void on_load() { usleep(60'000); }
}  // namespace
