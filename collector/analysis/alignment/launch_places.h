#pragma once

#include <bit>
#include <unordered_map>

#include "collector/analysis/alignment/work.h"

namespace coldtrace {

// Where kernels were launched, captured or put into graphs. Few launches have a stack, so one that has
// stands for those most like it.
class LaunchPlaces {
 public:
  struct Origin {
    NameId api = 0;
    StackId stack = 0;
  };

  void observe(const Call& launch) {
    constexpr size_t kMax = 200'000;
    if (launch.stack == 0 || origins_.size() >= kMax) return;
    for (const Key key : keys_of(launch.subject, launch.shape, launch.pointers))
      origins_.try_emplace(key, Origin{launch.api, launch.stack});
  }

  // `otherwise` is for when no launch was aligned alike.
  Origin find(NameId kernel, const LaunchShape& shape, const std::vector<PointerArgument>& pointers,
              Origin otherwise) const {
    size_t tried = 0;
    for (const Key key : keys_of(kernel, shape, pointers)) {
      if (tried++ == kAlignedAlike && otherwise.stack != 0) break;
      if (const auto found = origins_.find(key); found != origins_.end()) return found->second;
    }
    return otherwise;
  }

 private:
  static constexpr size_t kAlignedAlike = 4;

  // The likest first. The agent takes a stack for each new alignment and rough size.
  static std::array<Key, 5> keys_of(NameId kernel, const LaunchShape& shape,
                                    const std::vector<PointerArgument>& pointers) {
    const Key alignment = alignment_key(pointers);
    const uint64_t blocks = uint64_t{shape.grid[0]} * shape.grid[1];
    return {make_key(1, kernel, alignment, blocks),
            make_key(2, kernel, alignment, (std::bit_width(blocks) + 3) / 4), make_key(3, kernel, alignment),
            make_key(4, kernel, lowest_alignment(pointers)), make_key(5, kernel, blocks)};
  }

  std::unordered_map<Key, Origin> origins_;
};

}  // namespace coldtrace
