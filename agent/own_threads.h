// Keeps the agent's threads from changing how the program is scheduled, and when it ends.
#pragma once

#include <pthread.h>

#include <csignal>

namespace coldtrace::agent {

inline constexpr const char* kThreadName = "coldtrace";

// Call once, from the thread that starts tracing, with the signal mask that the program gave it.
void note_program_mask(const sigset_t& mask);

// For the agent's first thread: it leaves the program's CPUs, and later ones join it.
void choose_own_cpus();
// Gives a thread those CPUs, and an ordinary priority.
void move_to_own_cpus(pthread_t thread);

bool has_main_thread_ended();

// For a thread of the agent's that never ends.
void count_permanent_thread();
// A process whose main thread has called pthread_exit ends with its last thread. This ends it if only the
// agent's are left. Call it now and then, from a thread that shares the program's descriptors.
void exit_if_program_has_ended();

}  // namespace coldtrace::agent
