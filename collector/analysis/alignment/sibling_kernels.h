#pragma once

#include "collector/analysis/alignment/kernel_traits.h"
#include "collector/analysis/alignment/time_comparison.h"

namespace coldtrace {

// Aligned launches of other instances of a kernel's template.
class SiblingKernels {
 public:
  using Shape = KernelTimes::Shape;
  using Variant = KernelTimes::Variant;

  void add(const Shape& shape, const Variant& variant, const KernelTraits& traits) {
    if (traits.family == 0 || traits.fallback || lowest_alignment(variant) < kCacheLine) return;
    each_kind_of_work(variant, traits, [&](uint32_t digest, const Timings& timings) {
      Sibling& held = aligned_[key_of(shape, variant, traits, shape.nodes[0].shape.grid[0], digest)];
      if (held.timings == nullptr || held.timings->count() < timings.count())
        held = {&timings, shape.nodes[0].kernel, lowest_alignment(variant)};
    });
  }

  // Only PyTorch's are known to do the same work. Their threads take from 4 to 16 elements each.
  std::optional<TimeComparison> compare_with(const Shape& shape, const Variant& variant,
                                             const KernelTraits& traits) const {
    std::optional<TimeComparison> best;
    uint64_t best_support = 0;
    each_kind_of_work(variant, traits, [&](uint32_t digest, const Timings& timings) {
      for (uint64_t width = 1; width <= (traits.is_elementwise ? 4 : 1); width *= 2) {
        const auto found = aligned_.find(
            key_of(shape, variant, traits, (shape.nodes[0].shape.grid[0] + width - 1) / width, digest));
        if (found == aligned_.end()) continue;
        const auto& [others, kernel, alignment] = found->second;
        if (std::min(timings.count(), others->count()) <= best_support) continue;
        best_support = std::min(timings.count(), others->count());
        best = compare(timings, *others, traits.is_elementwise);
        best->reference.alignment = alignment;
        best->reference_kernel = kernel != shape.nodes[0].kernel ? kernel : 0;
      }
    });
    return best;
  }

 private:
  struct Sibling {
    const Timings* timings = nullptr;
    NameId kernel = 0;
    uint32_t alignment = 0;
  };

  static Key key_of(const Shape& shape, const Variant& variant, const KernelTraits& traits, uint64_t blocks,
                    uint32_t digest) {
    const auto& [grid, block, shared_bytes] = shape.nodes[0].shape;
    return make_key(traits.family, shape.device, blocks, grid[1], grid[2], block[0], block[1], block[2],
                    digest, variant.is_sampled);
  }

  static void each_kind_of_work(const Variant& variant, const KernelTraits& traits, auto visit) {
    if (variant.by_scalars.empty()) return;
    const uint32_t lowest = first_argument_digest(variant.by_scalars.begin()->first);
    if (traits.is_elementwise && lowest == first_argument_digest(variant.by_scalars.rbegin()->first)) {
      visit(lowest, variant.all);
      return;
    }
    for (const auto& [digest, timings] : variant.by_scalars)
      visit(traits.is_elementwise ? first_argument_digest(digest) : digest, timings);
  }

  std::unordered_map<Key, Sibling> aligned_;
};

}  // namespace coldtrace
