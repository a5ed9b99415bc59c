#pragma once

#include "agent/recorder/thread_recorder.h"

namespace coldtrace::agent::cupti {

// Writes a buffer of CUPTI's activity records into the thread's ring, on our clock.
void translate_records(uint8_t* buffer, size_t used, ThreadRecorder& thread);

// True once very many records in a row have had impossible times.
bool have_times_broken();
void forget_broken_times();

}  // namespace coldtrace::agent::cupti
