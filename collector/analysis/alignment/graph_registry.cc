#include "collector/analysis/alignment/graph_registry.h"

#include <algorithm>

namespace coldtrace {
namespace {

constexpr size_t kMaxNodes = 200'000;

}  // namespace

void GraphRegistry::observe(const Call& node) {
  if (node.graph == 0) return;
  if (++size_ > kMaxNodes) make_room();
  Graph& graph = graphs_[node.graph];
  graph.work.reset();
  graph.used_at = ++uses_;
  if (node.has(Call::kFirst)) {
    size_ -= graph.nodes.size();
    graph.nodes.clear();
    graph.expected = node.bytes;
    if (node.node != 0) graph.positions.clear();
  }
  if (node.bytes != 0) {
    if (node.node != 0) graph.positions[node.node] = graph.nodes.size();
    graph.nodes.push_back(node);
    return;
  }
  const auto position = graph.positions.find(node.node);
  if (position != graph.positions.end() && position->second < graph.nodes.size()) {
    graph.nodes[position->second] = node;
    --size_;
  } else {
    graph.expected = 0;
  }
}

// Nothing says when a graph is destroyed, so those unused for longest go.
void GraphRegistry::make_room() {
  std::vector<std::pair<uint64_t, uint32_t>> by_use;
  by_use.reserve(graphs_.size());
  for (const auto& [id, graph] : graphs_) by_use.emplace_back(graph.used_at, id);
  std::ranges::sort(by_use, std::greater());
  size_ = 1;
  for (const auto& [used_at, id] : by_use) {
    const Graph& graph = graphs_.at(id);
    const size_t size = std::max(graph.nodes.size(), graph.positions.size()) + 1;
    if (size_ + size > 3 * kMaxNodes / 4) {
      graphs_.erase(id);
    } else {
      size_ += size;
    }
  }
}

std::shared_ptr<const Work> GraphRegistry::find(uint32_t graph) {
  const auto found = graphs_.find(graph);
  if (found == graphs_.end()) return nullptr;
  auto& [nodes, expected, positions, work, used_at] = found->second;
  if (expected == 0 || nodes.size() != expected) return nullptr;
  used_at = ++uses_;
  if (work == nullptr) {
    const auto copy = std::make_shared<std::pair<std::vector<Call>, Work>>(nodes, Work{});
    copy->second = Work::of(copy->first);
    work = {copy, &copy->second};
  }
  return work;
}

}  // namespace coldtrace
