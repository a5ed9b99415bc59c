// Takes the place of this folder in a build with no CUDA Toolkit.
#include "agent/cupti/source.h"
#include "agent/recorder/definitions.h"

namespace coldtrace::agent::cupti {

void start() {
  define_unavailable(kSourceName,
                     "this build has no CUPTI support; install the CUDA Toolkit and run scripts/build");
}

void flush(Flush /*what*/) {}

void hand_over() {}

void* find_in_attached_copy(const char* /*symbol*/) { return nullptr; }

}  // namespace coldtrace::agent::cupti
