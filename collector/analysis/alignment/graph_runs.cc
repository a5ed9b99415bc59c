#include "collector/analysis/alignment/graph_runs.h"

#include <algorithm>

namespace coldtrace {
namespace {

constexpr size_t kMaxHeld = 500'000;  // records and nodes
constexpr size_t kMaxRuns = 100'000;
constexpr Nanos kLongestQueue = 600 * kSecond;

}  // namespace

void GraphRuns::add(const Call& launch, std::shared_ptr<const Work> graph) {
  const bool has_room = size_ < kMaxHeld && runs_.size() < kMaxRuns;
  if (graph == nullptr || (!has_room && !runs_.contains(launch.correlation))) return;
  const auto entry = runs_.try_emplace(launch.correlation).first;
  Run& run = entry->second;
  if (run.graph != nullptr) return;
  run.launch = launch;
  run.kernels = std::ranges::count_if(graph->launches, [](const Call& node) { return node.subject != 0; });
  size_ += graph->launches.size();
  run.graph = std::move(graph);
  emit_if_whole(entry);
}

void GraphRuns::add(const DeviceOp& op) {
  auto entry = runs_.find(op.correlation);
  const bool is_awaited = entry != runs_.end() && entry->second.graph != nullptr;
  if (!is_awaited && (size_ >= kMaxHeld || runs_.size() >= kMaxRuns)) return;
  entry = runs_.try_emplace(op.correlation).first;
  entry->second.ops.push_back(op);
  ++size_;
  emit_if_whole(entry);
}

void GraphRuns::emit_if_whole(Runs::iterator entry) {
  Run& run = entry->second;
  if (run.graph == nullptr || run.ops.empty()) return;
  if (run.ops[0].kind == DeviceOpKind::Graph) {
    sink_(run.launch, *run.graph, run.ops[0]);
  } else if (run.ops.size() >= run.kernels) {
    match_nodes(run);
  } else {
    return;
  }
  size_ -= run.size();
  runs_.erase(entry);
}

// A record does not say which node it is of, but among those of one kernel, both come in the same order.
void GraphRuns::match_nodes(Run& run) const {
  std::vector<const Call*> nodes;
  for (const Call& node : run.graph->launches) nodes.push_back(&node);
  const auto kernel_of = [](const Call* node) { return node->subject; };
  std::ranges::stable_sort(nodes, {}, kernel_of);
  std::ranges::sort(run.ops, {}, [](const DeviceOp& op) { return std::pair(op.name, op.node); });
  for (auto next = run.ops.begin(); next != run.ops.end();) {
    const auto end = std::ranges::upper_bound(run.ops, next->name, {}, &DeviceOp::name);
    const std::span same(std::ranges::lower_bound(nodes, next->name, {}, kernel_of),
                         std::ranges::upper_bound(nodes, next->name, {}, kernel_of));
    if (std::ssize(same) == end - next && next->name != 0) {
      for (const Call* node : same) sink_(run.launch, Work::of(*node), *next++);
    }
    next = end;
  }
}

void GraphRuns::forget_before(Nanos time) {
  std::erase_if(runs_, [&](const auto& entry) {
    const Run& run = entry.second;
    const bool is_old =
        run.graph != nullptr ? run.launch.end < time - kLongestQueue : run.ops.back().end < time - kSecond;
    if (is_old) size_ -= run.size();
    return is_old;
  });
}

}  // namespace coldtrace
