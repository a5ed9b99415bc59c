// The agent keeps no descriptor: it passes the region once, and says the rest through the region.
#pragma once

namespace coldtrace::agent {

// Hands the region to the collector at COLDTRACE_SOCKET, or to a private one that it starts. Never
// waits for an answer. On failure it has said why.
bool connect_collector(int region_descriptor);

// Waits, briefly, until a private collector has printed its report. Safe in a signal handler.
void await_report();

}  // namespace coldtrace::agent
