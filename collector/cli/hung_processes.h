// The part of `attach` that looks at processes from outside, in case they hang already.
#pragma once

#include "collector/attach/agent_connection.h"
#include "collector/cli/signals.h"

namespace coldtrace {

struct Attachee {
  LiveProcess process;
  std::optional<AgentConnection> agent;
};

// If they hang, prints where, and returns true. It takes a little longer than the threshold then, and a
// moment otherwise.
bool report_if_hung(const std::vector<Attachee>& attachees, std::optional<Nanos> hang_after, bool will_inject,
                    const Signals& signals);

}  // namespace coldtrace
