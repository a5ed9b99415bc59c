// Records what every thread is doing while the process's GPU work stands still. From that, the collector
// tells a hang from an idle server or a checkpoint.
#pragma once

#include "agent/recorder/thread_recorder.h"

namespace coldtrace::agent::sampler {

// Call it at each of the sampler's looks. `waits_for_mutex` says that some GPU thread has long done so.
void dump_threads_if_due(bool waits_for_mutex, ThreadRecorder& recorder);

}  // namespace coldtrace::agent::sampler
