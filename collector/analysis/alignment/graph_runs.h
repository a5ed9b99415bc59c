#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "collector/analysis/alignment/work.h"

namespace coldtrace {

// Brings each launch of a graph together with its device records, whichever comes first.
class GraphRuns {
 public:
  // Gets the whole graph with its record or, if it was traced by node, each kernel with its own.
  using Sink = std::function<void(const Call& launch, const Work& work, const DeviceOp& op)>;
  explicit GraphRuns(Sink sink) : sink_(std::move(sink)) {}

  // `graph` is null if its nodes are not known.
  void add(const Call& launch, std::shared_ptr<const Work> graph);
  void add(const DeviceOp& op);
  void forget_before(Nanos time);

 private:
  struct Run {
    Call launch;
    std::shared_ptr<const Work> graph;
    size_t kernels = 0;
    std::vector<DeviceOp> ops;

    size_t size() const { return ops.size() + (graph != nullptr ? graph->launches.size() : 0); }
  };
  using Runs = std::unordered_map<uint32_t, Run>;  // by correlation

  void emit_if_whole(Runs::iterator entry);
  void match_nodes(Run& run) const;

  Sink sink_;
  Runs runs_;
  size_t size_ = 0;
};

}  // namespace coldtrace
