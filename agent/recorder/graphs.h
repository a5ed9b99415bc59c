// Describes the nodes of graphs, whose launches show no arguments.
#pragma once

#include "agent/calls.h"
#include "agent/recorder/ring_writer.h"
#include "common/hash.h"

namespace coldtrace::agent {

// Stands for a graph or a node. Never 0.
inline uint32_t handle_id(uint64_t handle) { return static_cast<uint32_t>(mix(handle) >> 32) | 1; }

// For after a call that the driver has accepted.
[[gnu::noinline]] void describe_graph_change(Arguments layout, ring::DefinitionId api, const uint64_t* words,
                                             RingWriter& ring);

}  // namespace coldtrace::agent
