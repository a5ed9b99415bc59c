#include "collector/analysis/alignment/kernel_times.h"

#include <algorithm>
#include <cmath>

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxCells = 100'000;
constexpr size_t kMaxVariants = 64;
constexpr size_t kMaxPredecessors = 4;
constexpr size_t kFewShapes = 16;

// Sampled times are the better ones, unless some variant has too few of them and more of the others.
void choose_times(KernelTimes::Shape& shape) {
  bool has_samples = false;
  bool has_enough = true;
  for (const auto& [key, variant] : shape.variants) {
    const uint64_t sampled = (variant.is_sampled ? variant.all : variant.spare.all).count();
    const uint64_t on_host = (variant.is_sampled ? variant.spare.all : variant.all).count();
    has_samples = has_samples || sampled > 0;
    has_enough = has_enough && sampled >= std::min(on_host, policy::kMinLaunches);
  }
  for (auto& [key, variant] : shape.variants) {
    if (variant.is_sampled != (has_samples && has_enough))
      std::swap(static_cast<KernelTimes::Times&>(variant), variant.spare);
  }
}

}  // namespace

void Timings::add(Nanos time) {
  constexpr size_t kSampleSize = 31;
  total_ += static_cast<double>(time);
  if (++count_ <= kSampleSize) {
    sample_.push_back(static_cast<float>(time));
  } else if (const uint64_t slot = make_key(count_, count_) % count_; slot < kSampleSize) {
    sample_[slot] = static_cast<float>(time);
  }
}

Nanos Timings::quantile(double fraction) const {
  if (sample_.empty()) return 0;
  std::vector<float> sorted = sample_;
  std::ranges::sort(sorted);
  return static_cast<Nanos>(sorted[std::lround(fraction * static_cast<double>(sorted.size() - 1))]);
}

const std::vector<PointerArgument>& KernelTimes::Variant::pointers_of(size_t node) const {
  static const std::vector<PointerArgument> none;
  const auto found = pointers.find(node);
  return found != pointers.end() ? found->second : none;
}

KernelTimes::Variant* KernelTimes::count(const Call& call, const Work& work, uint32_t device) {
  const Key key = make_key(work.shape, device, work.alignment);
  auto& [recent_key, variant] = recent_[key % recent_.size()];
  if (std::exchange(recent_key, key) != key || variant == nullptr) variant = find_or_add(call, work, device);
  if (variant == nullptr) {
    misaligned_left_out_ += work.alignment != 0 && cells_ >= kMaxCells ? 1 : 0;
    return nullptr;
  }
  if (variant->origin.stack == 0) variant->origin = {call.api, call.stack};
  variant->last_at = call.start;
  ++variant->launches;
  const NameId before = std::exchange(last_kernel_, call.subject);
  if (std::exchange(variant->last_predecessor, before) != before &&
      variant->predecessors.size() < kMaxPredecessors)
    variant->predecessors.insert(before);
  return variant;
}

KernelTimes::Variant* KernelTimes::find_or_add(const Call& call, const Work& work, uint32_t device) {
  const Key shape_key = make_key(work.shape, device);
  const bool has_room = cells_ < kMaxCells;
  if (!shapes_.contains(shape_key)) {
    if (!has_room) return nullptr;
    // A growing sequence makes shapes without end, which must leave room for other kernels.
    size_t& shapes = shapes_of_kernel_[work.launches[0].subject];
    if (cells_ > kMaxCells / 2 && shapes >= kFewShapes && work.alignment == 0) return nullptr;
    ++shapes;
  }
  Shape& shape = shapes_[shape_key];
  if (const auto found = shape.variants.find(work.alignment); found != shape.variants.end())
    return &found->second;
  if (!has_room || (shape.variants.size() >= kMaxVariants && work.alignment != 0)) return nullptr;

  if (shape.nodes.empty()) {
    shape.device = device;
    for (const Call& node : work.launches)
      shape.nodes.push_back({node.subject, node.shape, node.has(Call::kArgumentsChecked)});
  }
  Variant& variant = shape.variants[work.alignment];
  variant.first_at = call.start;
  variant.shape = &shape;
  choose_times(shape);
  for (size_t node = 0; node < work.launches.size(); ++node) {
    if (!work.launches[node].pointers.empty()) variant.pointers[node] = work.launches[node].pointers;
  }
  cells_ += 4 + variant.pointers.size() + shape.nodes.size() / 4;
  return &variant;
}

bool KernelTimes::is_full() const { return cells_ > kMaxCells / 2; }

void KernelTimes::add_time(Variant& variant, uint32_t scalars, Nanos time, bool is_sampled) {
  Times& times = variant.is_sampled == is_sampled ? variant : variant.spare;
  times.all.add(time);
  if (const auto same = times.by_scalars.find(scalars); same != times.by_scalars.end()) {
    same->second.add(time);
  } else if (cells_ < kMaxCells && times.by_scalars.size() < kMaxDigests) {
    times.by_scalars[scalars].add(time);
    ++cells_;
  }
  if (times.all.count() <= policy::kMinLaunches) choose_times(*variant.shape);
}

}  // namespace coldtrace
