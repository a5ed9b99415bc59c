#pragma once

#include <memory>
#include <unordered_map>

#include "collector/analysis/alignment/work.h"

namespace coldtrace {

// What each executable graph holds, as of the calls seen so far.
class GraphRegistry {
 public:
  void observe(const Call& node);
  // Null unless every node is known. Later changes to the graph leave it as it is.
  std::shared_ptr<const Work> find(uint32_t graph);

 private:
  struct Graph {
    std::vector<Call> nodes;
    uint64_t expected = 0;
    std::unordered_map<uint32_t, size_t> positions;  // by node
    std::shared_ptr<const Work> work;                // with a copy of the nodes
    uint64_t used_at = 0;
  };

  void make_room();

  std::unordered_map<uint32_t, Graph> graphs_;
  size_t size_ = 0;
  uint64_t uses_ = 0;
};

}  // namespace coldtrace
