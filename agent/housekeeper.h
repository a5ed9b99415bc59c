// The agent's working thread. It holds the lifeline, takes the rings' page faults, sets the clock and has
// device records delivered, so that none of this happens on a thread of the program.
#pragma once

#include <cstdint>

namespace coldtrace::agent {

// Returns once the lifeline is held. False if no thread could be started. If `dormant`, it sleeps until
// an errand makes the process record.
bool start_housekeeper(bool dormant);

// Has the housekeeper call `errand`, and waits for that. False if the process is exiting.
bool run_errand(void (*errand)());

// For an errand, before it ends a time without recording.
void prepare_to_record();

// Asks for the last device records, and waits for them at most `patience` nanoseconds. Safe in a
// signal handler.
bool flush_for_exit(uint64_t patience);

}  // namespace coldtrace::agent
