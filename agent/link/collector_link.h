// The agent passes the region to a collector once, and says the rest through the region.
#pragma once

#include <cstdint>

#include "agent/link/sockets.h"

namespace coldtrace::agent {

struct CollectorLink {
  bool worth_recording = false;
  std::optional<SocketAddress> service;  // of a collector that may be started, or started again, later
  int connection = -1;                   // to that one
};

// Hands the region to the collector at COLDTRACE_SOCKET, or to a private one that it starts. Never
// waits for an answer. On failure it has said why.
CollectorLink connect_collector(int region_descriptor);

// Waits until a private collector has printed its report, for at most `timeout` nanoseconds. Safe in a signal
// handler.
void await_report(uint64_t timeout);

}  // namespace coldtrace::agent
