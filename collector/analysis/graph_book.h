#pragma once

#include <unordered_map>

#include "collector/analysis/work.h"

namespace coldtrace {

// What each executable graph holds, as of the calls seen so far.
class GraphBook {
 public:
  void observe(const Call& node);
  // Null unless every node is known. Valid until the next node.
  const Work* find(uint32_t graph);

 private:
  struct Graph {
    std::vector<Call> nodes;
    uint64_t expected = 0;
    std::unordered_map<uint32_t, size_t> positions;  // by node
    std::optional<Work> work;
    uint64_t used_at = 0;
  };

  void make_room();

  std::unordered_map<uint32_t, Graph> graphs_;
  size_t size_ = 0;
  uint64_t uses_ = 0;
};

}  // namespace coldtrace
