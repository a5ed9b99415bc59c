// Graphs that have been instantiated, and not yet uploaded or launched. A few of many may be forgotten.
#pragma once

#include <array>
#include <atomic>

#include "common/hash.h"

namespace coldtrace::agent {

class FreshGraphs {
 public:
  void add(uint64_t graph) { slot_of(graph) = graph; }
  // True if it was fresh.
  bool take(uint64_t graph) {
    return slot_of(graph).load(std::memory_order_relaxed) == graph && slot_of(graph).exchange(0) != 0;
  }

 private:
  std::atomic<uint64_t>& slot_of(uint64_t graph) { return slots_[mix(graph) % slots_.size()]; }

  std::array<std::atomic<uint64_t>, 4096> slots_;
};

inline FreshGraphs fresh_graphs;

}  // namespace coldtrace::agent
