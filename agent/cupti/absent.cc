// Takes the place of this folder in a build with no CUDA Toolkit.
#include "agent/cupti/source.h"

namespace coldtrace::agent::cupti {

const char* start() {
  return "this build has no CUDA support; install the CUDA Toolkit and run scripts/build";
}

void flush(Flush /*what*/) {}

}  // namespace coldtrace::agent::cupti
