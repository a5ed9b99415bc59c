#pragma once

#include <optional>
#include <unordered_map>

#include "collector/events/events.h"

namespace coldtrace {

// Device records that wait for the calls which submitted them. Nearly every record passes through, so
// the map's nodes are used again.
class UnclaimedOps {
 public:
  // Those of one call, such as a graph's nodes, become one.
  void add(const DeviceOp& op) {
    if (const auto same = ops_.find(op.correlation); same != ops_.end()) {
      same->second.start = std::min(same->second.start, op.start);
      same->second.end = std::max(same->second.end, op.end);
      return;
    }
    if (spare_.empty()) {
      ops_.try_emplace(op.correlation, op);
      return;
    }
    spare_.back().key() = op.correlation;
    spare_.back().mapped() = op;
    ops_.insert(std::move(spare_.back()));
    spare_.pop_back();
  }

  std::optional<DeviceOp> claim(uint32_t correlation) {
    Map::node_type node = ops_.extract(correlation);
    if (!node) return std::nullopt;
    return spare_.emplace_back(std::move(node)).mapped();
  }

  size_t size() const { return ops_.size(); }
  void forget_before(Nanos time) {
    std::erase_if(ops_, [time](const auto& entry) { return entry.second.end < time; });
  }

 private:
  using Map = std::unordered_map<uint32_t, DeviceOp>;

  Map ops_;
  std::vector<Map::node_type> spare_;
};

}  // namespace coldtrace
