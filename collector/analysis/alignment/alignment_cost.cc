#include "collector/analysis/alignment/alignment_cost.h"

#include <algorithm>

#include "collector/analysis/alignment/sibling_kernels.h"
#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

using Variant = KernelTimes::Variant;
using Shape = KernelTimes::Shape;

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
    return std::tuple(-serious, variant.all.count() >= policy::kMinLaunches, -shortfall, variant.all.count());
  };
  return std::ranges::max_element(shape.variants, {}, merit)->second;
}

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
  Search(const KernelTimes& times, const HostTimes& host_times, const Definitions& definitions)
      : times_(times), host_times_(host_times), definitions_(definitions) {
    for (const auto& [key, shape] : times.shapes()) {
      if (shape.nodes.size() != 1) continue;
      for (const auto& [alignment, variant] : shape.variants) siblings_.add(shape, variant, traits(shape, 0));
    }
  }

  void add_suspects(const Shape& shape, std::vector<MisalignedLaunch>& suspects) {
    const Variant& reference = best_aligned(shape);
    for (const auto& [key, variant] : shape.variants) {
      std::optional<MisalignedLaunch> compared = against(shape, variant, reference);
      if (compared && !is_harmless(*compared->comparison) &&
          (compared->measured() || lowest_alignment(compared->pointers) < kCacheLine))
        suspects.push_back(*compared);
      for (size_t node = 0; node < shape.nodes.size(); ++node) {
        if (std::optional<MisalignedLaunch> suspect = alone(shape, variant, node);
            suspect && (suspect->fallback || !compared))
          suspects.push_back(std::move(*suspect));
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
  std::optional<MisalignedLaunch> against(const Shape& shape, const Variant& variant,
                                          const Variant& reference) {
    if (variant.all.count() == 0 || reference.all.count() == 0) return std::nullopt;
    std::optional<MisalignedLaunch> suspect;
    std::set<NameId> kernels;
    for (const auto& [node, pointers] : variant.pointers) {
      std::vector<PointerArgument> worse = worse_than(reference.pointers_of(node), pointers);
      if (worse.empty() ||
          explain(traits(shape, node).fallback, shape.nodes[node], lowest_alignment(pointers)))
        continue;
      kernels.insert(shape.nodes[node].kernel);
      if (!suspect || shape.nodes[node].shape.threads() > suspect->launch().shape.threads())
        suspect = {&shape, &variant, node, std::move(worse)};
    }
    if (!suspect) return suspect;
    suspect->other_kernels = kernels.size() - 1;
    suspect->comparison = compare(variant, reference);
    if (tells_nothing(*suspect->comparison)) return std::nullopt;
    suspect->comparison->reference.alignment = shape.nodes.size() == 1
                                                   ? lowest_alignment(reference)
                                                   : lowest_alignment(reference.pointers_of(suspect->node));
    return suspect;
  }

  // A library's fallback has another name than the kernel that it stands in for. That one runs at the same
  // place in the other steps, both before and after.
  std::optional<TimeComparison> against_replaced(const Shape& shape, const Variant& variant) {
    if (variant.all.count() < policy::kMinLaunches || variant.predecessors.empty()) return std::nullopt;
    std::optional<TimeComparison> found;
    for (const auto& [key, other] : times_.shapes()) {
      if (other.nodes.size() != 1 || other.device != shape.device || traits(other, 0).fallback) continue;
      for (const auto& [alignment, aligned] : other.variants) {
        if (aligned.first_at > variant.last_at || aligned.last_at < variant.first_at ||
            aligned.launches < policy::kMinLaunches || aligned.is_sampled != variant.is_sampled ||
            !std::ranges::includes(aligned.predecessors, variant.predecessors))
          continue;
        if (found) return std::nullopt;
        found = compare(variant.all, aligned.all, true);
        found->reference_kernel = other.nodes[0].kernel;
      }
    }
    return found;
  }

  // With no better aligned run of the same shape.
  std::optional<MisalignedLaunch> alone(const Shape& shape, const Variant& variant, size_t node) {
    const std::vector<PointerArgument>& pointers = variant.pointers_of(node);
    MisalignedLaunch suspect{&shape, &variant, node};
    suspect.fallback = explain(traits(shape, node).fallback, shape.nodes[node], lowest_alignment(pointers));
    suspect.pointers = below(suspect.fallback ? Fallback::kWantedBytes : kCacheLine, pointers);
    if (!suspect.fallback && suspect.pointers.empty()) return std::nullopt;
    if (shape.nodes.size() == 1)
      suspect.comparison = siblings_.compare_with(shape, variant, traits(shape, 0));
    if (shape.nodes.size() == 1 && !suspect.comparison && suspect.fallback && suspect.fallback->by_pointer)
      suspect.comparison = against_replaced(shape, variant);
    if (shape.nodes.size() == 1 && !suspect.comparison)
      suspect.comparison =
          host_times_.compare_sequences(variant, suspect.fallback && suspect.fallback->by_pointer);
    if (suspect.comparison && tells_nothing(*suspect.comparison)) suspect.comparison.reset();
    if (suspect.comparison && is_harmless(*suspect.comparison)) return std::nullopt;
    return suspect;
  }

  const KernelTimes& times_;
  const HostTimes& host_times_;
  const Definitions& definitions_;
  std::unordered_map<NameId, KernelTraits> traits_;
  SiblingKernels siblings_;
};

}  // namespace

double MisalignedLaunch::lost() const {
  if (!comparison || !comparison->alike) return 0;
  if (comparison->launches_in_sequence == 0) return variant->total() * (1 - 1 / comparison->slowdown());
  return static_cast<double>(comparison->time - comparison->reference.time) *
         static_cast<double>(variant->launches) / static_cast<double>(comparison->launches_in_sequence);
}

std::vector<MisalignedLaunch> find_misaligned_launches(const KernelTimes& times, const HostTimes& host_times,
                                                       const Definitions& definitions) {
  Search search(times, host_times, definitions);
  std::vector<MisalignedLaunch> suspects;
  for (const auto& [key, shape] : times.shapes()) search.add_suspects(shape, suspects);
  return suspects;
}

}  // namespace coldtrace
