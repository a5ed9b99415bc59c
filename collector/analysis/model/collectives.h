// A process's collectives, as far as a job needs them to be matched with the other ranks'.
#pragma once

#include "collector/analysis/stats/intervals.h"
#include "collector/events/batch.h"

namespace coldtrace {

struct CollectiveCall {
  std::string name;
  uint64_t bytes = 0;
  std::optional<Site> site;

  bool pairs_with(const CollectiveCall& other) const { return name == other.name && bytes == other.bytes; }
};

struct Collective {
  uint64_t sequence = 0;
  Nanos called_at = 0;
  // Of its kernel. Without device times it starts at 0, and ends with a wait that followed it, or at 0.
  Interval on_device;
  uint32_t call = 0;    // an index into its communicator's
  bool is_new = false;  // The rank had not made this call after the same two others before.
};

struct CommunicatorLog {
  uint32_t size = 0;  // 0 if it is not known, and then the rank is not either
  uint32_t rank = 0;
  // The agent numbered its calls. Otherwise they were counted, and a trace that begins late shifts them all.
  bool is_numbered = false;
  std::vector<CollectiveCall> calls;
  // In order: a sample of the earlier ones, which is alike on all ranks, and then all of the latest.
  std::vector<Collective> collectives;

  uint64_t last_sequence() const { return collectives.empty() ? 0 : collectives.back().sequence; }
  // Null if it was not kept.
  const Collective* find(uint64_t sequence) const {
    const auto found = std::ranges::lower_bound(collectives, sequence, {}, &Collective::sequence);
    return found != collectives.end() && found->sequence == sequence ? &*found : nullptr;
  }
};

using Communicators = std::map<uint64_t, CommunicatorLog>;  // by hash

}  // namespace coldtrace
