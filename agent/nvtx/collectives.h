// Numbers a process's collectives, and finds their stacks.
#pragma once

#include "agent/recorder/thread_recorder.h"

namespace coldtrace::agent::nvtx {

// Call it for each rank that this process takes in a communicator.
void note_communicator(uint64_t communicator, uint32_t local_ranks);
void forget_communicator(uint64_t communicator);

// From 1, and equal on all ranks. It counts whether or not a trace is being recorded. It is 0 if the process
// holds several ranks of that communicator, whose calls come in any order.
uint64_t next_sequence(uint64_t communicator);

struct CollectiveStack {
  ring::DefinitionId stack = 0;
  bool is_new = false;  // The thread has not made this call after those same two before.
};
// `call` stands for the communicator, the kind and the size. Only a new one pays for a stack. Any other has
// that of its first time.
CollectiveStack stack_of_collective(uint64_t call, ThreadRecorder& recorder);

}  // namespace coldtrace::agent::nvtx
