// What names and stacks say of the work between ranks, and of the threads that wait.
#pragma once

#include "collector/events/batch.h"

namespace coldtrace {

// These take the name of a call.
bool is_pairwise(std::string_view collective);
// True if no rank can finish it before all have begun it.
bool needs_every_rank(std::string_view collective);
// True for a call that makes or ends a group. Ranks need not be in the same one at the same time.
bool sets_up_peers(std::string_view call);

// In these, null stands for no stack.

// True if the stack is inside a collective on the host, as of gloo or MPI.
bool waits_for_peers(const Site* site);
// The same, by a function that a library's own thread is in only during a collective.
bool carries_out_collective(const Site* site);
// The collective as the program called it, from a whole stack. Empty if that does not show one.
std::string host_collective_in(const Site& site);

// True for a thread that CUDA, a framework or a library for collectives runs for its own needs.
bool is_library_thread(const Site* site);
// True if it waits on a queue, a future or a thread, and so for another thread's work.
bool waits_for_thread(const Site* site);
// The same, but for a future, whose waiter is in the middle of its own work.
bool waits_for_work(const Site* site);
// True inside Python's queues and pools for other processes.
bool talks_to_processes(const Site* site);
// True if such a pool or parent has started the thread's process. It needs a whole stack.
bool runs_as_worker(const Site& site);
// True if Python code waits for a plain lock.
bool waits_for_python_lock(const Site* site);

}  // namespace coldtrace
