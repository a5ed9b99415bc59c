#pragma once

#include "agent/recorder/thread_recorder.h"

namespace coldtrace::agent::cupti {

// Writes a buffer of CUPTI's activity records into the thread's ring, on our clock.
void translate_records(uint8_t* buffer, size_t used, ThreadRecorder& thread);

// Null, or how CUPTI has failed and how to mend that: its times are impossible, or it has leaked too much.
const char* reason_to_give_up();
void forget_failures();

}  // namespace coldtrace::agent::cupti
