// Holds misaligned launches against aligned ones that did the same work.
#pragma once

#include "collector/analysis/kernel_times.h"
#include "collector/analysis/kernel_traits.h"

namespace coldtrace {

// No access is wider than a cache line, so only measurement can fault an address that is aligned to one.
inline constexpr uint32_t kCacheLine = 128;

struct TimeComparison {
  Nanos time = 0;
  AlignmentClass reference;
  NameId reference_kernel = 0;  // if it is another
  bool alike = false;           // the two sides did the same work, as far as can be told
  bool apart = false;           // and their times hardly overlap

  double slowdown() const {
    return static_cast<double>(time) / static_cast<double>(std::max<Nanos>(reference.time, 1));
  }
};

// Launches of one kernel, alone or in a graph, whose alignment has or may have a cost.
struct Offender {
  const KernelTimes::Shape* shape;
  const KernelTimes::Variant* variant;
  size_t node;
  std::vector<PointerArgument> pointers;
  std::optional<TimeComparison> comparison;
  std::optional<Fallback> fallback;
  uint64_t other_kernels = 0;  // in the graph, that the comparison is about too

  const KernelTimes::Node& launch() const { return shape->nodes[node]; }
  bool in_whole_graph() const { return shape->nodes.size() > 1; }
  bool measured() const { return comparison && comparison->alike; }
  double lost() const { return measured() ? variant->all.total() * (1 - 1 / comparison->slowdown()) : 0; }
};

std::vector<Offender> find_offenders(const KernelTimes& times, const Definitions& definitions);

}  // namespace coldtrace
