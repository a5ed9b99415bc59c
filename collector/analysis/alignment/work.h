#pragma once

#include <span>

#include "collector/analysis/stats/key.h"
#include "collector/events/events.h"

namespace coldtrace {

// 0 if all are aligned.
inline Key alignment_key(const std::vector<PointerArgument>& pointers) {
  Key key = 0;
  for (const PointerArgument& pointer : pointers)
    key = make_key(key, pointer.argument, pointer.byte, pointer.alignment());
  return key;
}

// What is timed as one: a kernel, or the nodes of a graph.
struct Work {
  std::span<const Call> launches;
  Key shape = 0;  // of the kernels and their grids
  Key alignment = 0;
  uint32_t scalars = 0;

  static Work of(const Call& launch) {
    const auto& [grid, block, shared_bytes] = launch.shape;
    return {{&launch, 1},
            make_key(launch.subject, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes),
            alignment_key(launch.pointers),
            launch.scalars};
  }

  static Work of(std::span<const Call> nodes) {
    if (nodes.size() == 1) return of(nodes[0]);
    Work work{nodes};
    for (size_t index = 0; index < nodes.size(); ++index) {
      const Work node = of(nodes[index]);
      work.shape = make_key(work.shape, node.shape);
      work.scalars = static_cast<uint32_t>(make_key(work.scalars, node.scalars));
      if (node.alignment != 0) work.alignment = make_key(work.alignment, index, node.alignment);
    }
    return work;
  }
};

}  // namespace coldtrace
