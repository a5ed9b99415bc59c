#include "collector/analysis/alignment_cost.h"

#include <algorithm>

namespace coldtrace {
namespace {

using Variant = KernelTimes::Variant;
using Shape = KernelTimes::Shape;

constexpr uint64_t kFewestSamples = 3;
constexpr double kNoticeable = 1.05;
constexpr double kSteady = 1.1;
constexpr Nanos kTimerGrain = 2 * kMicrosecond;

uint32_t lowest_alignment(const Variant& variant) {
  uint32_t lowest = kFullAlignment;
  for (const auto& [node, pointers] : variant.pointers) lowest = std::min(lowest, lowest_alignment(pointers));
  return lowest;
}

std::vector<PointerArgument> below(uint32_t alignment, std::vector<PointerArgument> pointers) {
  std::erase_if(pointers, [alignment](const PointerArgument& one) { return one.alignment() >= alignment; });
  return pointers;
}

std::vector<PointerArgument> worse_than(const std::vector<PointerArgument>& reference,
                                        std::vector<PointerArgument> pointers) {
  std::erase_if(pointers, [&](const PointerArgument& pointer) {
    return std::ranges::any_of(reference, [&](const PointerArgument& other) {
      return other.argument == pointer.argument && other.byte == pointer.byte &&
             other.alignment() <= pointer.alignment();
    });
  });
  return pointers;
}

// Some pointers may be odd in every run, so all of them count.
const Variant& best_aligned(const Shape& shape) {
  const auto merit = [](const auto& entry) {
    const Variant& variant = entry.second;
    int shortfall = 0;  // in powers of two
    int serious = 0;
    for (const auto& [node, pointers] : variant.pointers) {
      for (const PointerArgument& pointer : pointers) {
        shortfall += std::countr_zero(kFullAlignment / pointer.alignment());
        serious += std::countr_zero(kCacheLine / std::min(pointer.alignment(), kCacheLine));
      }
    }
    return std::tuple(-serious, variant.all.count() >= kFewestSamples, -shortfall, variant.all.count());
  };
  return std::ranges::max_element(shape.variants, {}, merit)->second;
}

TimeComparison compare(const Timings& timings, const Timings& reference, bool alike) {
  return {.time = timings.quantile(0.5),
          .reference = {kFullAlignment, reference.count(), reference.quantile(0.5), 1},
          .alike = alike && std::min(timings.count(), reference.count()) >= kFewestSamples,
          .apart = timings.quantile(0.25) > reference.quantile(0.75) + kTimerGrain};
}

// An aligned launch that took longer must have done more, unless it is known not to have.
bool tells_nothing(const TimeComparison& comparison) {
  return !comparison.alike && comparison.slowdown() * kNoticeable < 1;
}

bool is_harmless(const TimeComparison& comparison) {
  return comparison.slowdown() < kNoticeable || (comparison.alike && !comparison.apart);
}

// True if both went through the same values, as of a seed or a step number, and the times stayed put.
bool ignore_scalars(const Variant& left, const Variant& right) {
  const auto is_steady = [](const Timings& timings) {
    return static_cast<double>(timings.quantile(0.9)) < kSteady * static_cast<double>(timings.quantile(0.1));
  };
  const auto shared = std::ranges::count_if(
      left.by_scalars, [&](const auto& entry) { return right.by_scalars.contains(entry.first); });
  return static_cast<uint64_t>(shared) >= kFewestSamples && is_steady(left.all) && is_steady(right.all);
}

TimeComparison compare(const Variant& variant, const Variant& reference) {
  TimeComparison best = compare(variant.all, reference.all, ignore_scalars(variant, reference));
  uint64_t best_support = 0;
  for (const auto& [digest, timings] : variant.by_scalars) {
    const auto same = reference.by_scalars.find(digest);
    const uint64_t support =
        same != reference.by_scalars.end() ? std::min(timings.count(), same->second.count()) : 0;
    if (support >= kFewestSamples && support > best_support) {
      best = compare(timings, same->second, true);
      best_support = support;
    }
  }
  best.reference.launches = reference.launches;
  return best;
}

// Aligned launches of other instances of a kernel's template.
class Relatives {
 public:
  void add(const Shape& shape, const Variant& variant, const KernelTraits& traits) {
    if (traits.family == 0 || traits.fallback || lowest_alignment(variant) < kCacheLine) return;
    each_kind_of_work(variant, traits, [&](uint32_t digest, const Timings& timings) {
      Relative& held = aligned_[key_of(shape, traits, shape.nodes[0].shape.grid[0], digest)];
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
        const auto found =
            aligned_.find(key_of(shape, traits, (shape.nodes[0].shape.grid[0] + width - 1) / width, digest));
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
  struct Relative {
    const Timings* timings = nullptr;
    NameId kernel = 0;
    uint32_t alignment = 0;
  };

  static Key key_of(const Shape& shape, const KernelTraits& traits, uint64_t blocks, uint32_t digest) {
    const auto& [grid, block, shared_bytes] = shape.nodes[0].shape;
    return make_key(traits.family, shape.device, blocks, grid[1], grid[2], block[0], block[1], block[2],
                    digest);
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

  std::unordered_map<Key, Relative> aligned_;
};

// Empty if it is none, or has other reasons to be chosen and alignment is not among them.
std::optional<Fallback> explain(std::optional<Fallback> fallback, const KernelTimes::Node& launch,
                                uint32_t alignment) {
  if (!fallback) return fallback;
  fallback->by_pointer = alignment < Fallback::kWantedBytes;
  if (fallback->operation == Fallback::Operation::Elementwise)
    return fallback->by_pointer ? fallback : std::nullopt;
  // A wider pointer would have let it read two elements at a time, at least.
  const bool reads_one = fallback->reads * fallback->multiple == Fallback::kWantedBytes;
  fallback->by_dimension = launch.arguments_checked &&
                           (!fallback->by_pointer || (reads_one && fallback->reads == 2 && alignment > 2));
  return fallback;
}

class Search {
 public:
  Search(const KernelTimes& times, const Definitions& definitions) : definitions_(definitions) {
    for (const auto& [key, shape] : times.shapes()) {
      if (shape.nodes.size() != 1) continue;
      for (const auto& [alignment, variant] : shape.variants)
        relatives_.add(shape, variant, traits(shape, 0));
    }
  }

  void add_offenders(const Shape& shape, std::vector<Offender>& offenders) {
    const Variant& reference = best_aligned(shape);
    for (const auto& [key, variant] : shape.variants) {
      std::optional<Offender> compared = against(shape, variant, reference);
      if (compared && !is_harmless(*compared->comparison) &&
          (compared->measured() || lowest_alignment(compared->pointers) < kCacheLine))
        offenders.push_back(*compared);
      for (size_t node = 0; node < shape.nodes.size(); ++node) {
        if (std::optional<Offender> offender = alone(shape, variant, node);
            offender && (offender->fallback || !compared))
          offenders.push_back(std::move(*offender));
      }
    }
  }

 private:
  const KernelTraits& traits(const Shape& shape, size_t node) {
    const auto [entry, is_new] = traits_.try_emplace(shape.nodes[node].kernel);
    if (is_new) entry->second = traits_of(definitions_.name(entry->first));
    return entry->second;
  }

  // In a graph, the kernel with the most threads stands for all whose pointers are worse.
  std::optional<Offender> against(const Shape& shape, const Variant& variant, const Variant& reference) {
    if (variant.all.count() == 0 || reference.all.count() == 0) return std::nullopt;
    std::optional<Offender> offender;
    std::set<NameId> kernels;
    for (const auto& [node, pointers] : variant.pointers) {
      std::vector<PointerArgument> worse = worse_than(reference.pointers_of(node), pointers);
      if (worse.empty() ||
          explain(traits(shape, node).fallback, shape.nodes[node], lowest_alignment(pointers)))
        continue;
      kernels.insert(shape.nodes[node].kernel);
      if (!offender || shape.nodes[node].shape.threads() > offender->launch().shape.threads())
        offender = {&shape, &variant, node, std::move(worse)};
    }
    if (!offender) return offender;
    offender->other_kernels = kernels.size() - 1;
    offender->comparison = compare(variant, reference);
    if (tells_nothing(*offender->comparison)) return std::nullopt;
    offender->comparison->reference.alignment = shape.nodes.size() == 1
                                                    ? lowest_alignment(reference)
                                                    : lowest_alignment(reference.pointers_of(offender->node));
    return offender;
  }

  // With no better aligned run of the same shape.
  std::optional<Offender> alone(const Shape& shape, const Variant& variant, size_t node) {
    const std::vector<PointerArgument>& pointers = variant.pointers_of(node);
    Offender offender{&shape, &variant, node};
    offender.fallback = explain(traits(shape, node).fallback, shape.nodes[node], lowest_alignment(pointers));
    offender.pointers = below(offender.fallback ? Fallback::kWantedBytes : kCacheLine, pointers);
    if (!offender.fallback && offender.pointers.empty()) return std::nullopt;
    if (shape.nodes.size() == 1)
      offender.comparison = relatives_.compare_with(shape, variant, traits(shape, 0));
    if (offender.comparison && tells_nothing(*offender.comparison)) offender.comparison.reset();
    if (offender.comparison && is_harmless(*offender.comparison)) return std::nullopt;
    return offender;
  }

  const Definitions& definitions_;
  std::unordered_map<NameId, KernelTraits> traits_;
  Relatives relatives_;
};

}  // namespace

std::vector<Offender> find_offenders(const KernelTimes& times, const Definitions& definitions) {
  Search search(times, definitions);
  std::vector<Offender> offenders;
  for (const auto& [key, shape] : times.shapes()) search.add_offenders(shape, offenders);
  return offenders;
}

}  // namespace coldtrace
