#pragma once

#include "agent/recorder/thread_recorder.h"

namespace coldtrace::agent::cupti {

// Writes a buffer of CUPTI's activity records into the thread's ring, on our clock.
void translate_records(uint8_t* buffer, size_t used, ThreadRecorder& thread);

enum class Health { Sound, MayBeLeaking, Leaking, TimesImpossible };
Health health();
void forget_failures();

}  // namespace coldtrace::agent::cupti
