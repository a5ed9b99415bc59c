#include "collector/analysis/kernel_times.h"

#include <algorithm>
#include <cmath>

namespace coldtrace {
namespace {

constexpr size_t kMostCells = 100'000;
constexpr size_t kMostVariants = 64;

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

void KernelTimes::observe(const Call& launch, const DeviceOp& kernel) {
  ++launches_;
  device_time_ += static_cast<double>(kernel.end - kernel.start);
  if (Variant* variant = find_or_add(launch, kernel.device)) {
    ++variant->launches;
    add_time(*variant, launch, kernel.end - kernel.start);
  }
}

void KernelTimes::observe_on_host(const Call& call) {
  constexpr Nanos kAtOnce = 200 * kMicrosecond;
  constexpr size_t kMostThreads = 4096;
  without_device_times_ = true;
  if (submitted_.size() > kMostThreads) submitted_.clear();
  Submitted& submitted = submitted_[call.thread];
  if (call.submits_work()) {
    launches_ += call.runs_kernels() ? 1 : 0;
    if (Variant* variant = find_or_add(call, 0)) ++variant->launches;
    if (++submitted.count == 1) submitted.first = call;
  } else if (submitted.count == 1 && call.start - submitted.first.end < kAtOnce) {
    submitted.waited_at_once = true;
  }
  if (!call.completes_wait()) return;
  if (submitted.count == 1 && submitted.waited_at_once && !submitted.first.has(Call::kFirst)) {
    Variant* variant = find_or_add(submitted.first, 0);
    if (variant != nullptr) add_time(*variant, submitted.first, call.end - submitted.first.end);
  }
  submitted.count = 0;
  submitted.waited_at_once = false;
}

KernelTimes::Variant* KernelTimes::find_or_add(const Call& launch, uint32_t device) {
  if (!launch.has(Call::kArgumentsChecked)) return nullptr;
  const auto& [grid, block, shared_bytes] = launch.shape;
  const Key shape_key =
      make_key(launch.subject, device, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes);
  Key variant_key = 0;
  for (const PointerArgument& pointer : launch.pointers) {
    variant_key = make_key(variant_key, pointer.argument, pointer.byte, pointer.alignment());
  }

  const bool has_room = cells_ < kMostCells;
  if (!has_room && !shapes_.contains(shape_key)) return nullptr;
  Shape& shape = shapes_[shape_key];
  auto found = shape.variants.find(variant_key);
  if (found == shape.variants.end()) {
    if (!has_room || (shape.variants.size() >= kMostVariants && variant_key != 0)) return nullptr;
    found = shape.variants.emplace(variant_key, Variant{launch}).first;
    shape.device = device;
    cells_ += 4;
  }
  Variant& variant = found->second;
  if (variant.example.stack == 0) variant.example.stack = launch.stack;
  if (shape.stack == 0) shape.stack = launch.stack;
  variant.last_at = launch.start;
  return &variant;
}

void KernelTimes::add_time(Variant& variant, const Call& launch, Nanos time) {
  variant.all.add(time);
  if (const auto same = variant.by_scalars.find(launch.scalars); same != variant.by_scalars.end()) {
    same->second.add(time);
  } else if (cells_ < kMostCells && variant.by_scalars.size() < kMostDigests) {
    variant.by_scalars[launch.scalars].add(time);
    ++cells_;
  }
}

double KernelTimes::share_of(uint64_t launches, double time) const {
  return without_device_times_
             ? static_cast<double>(launches) / static_cast<double>(std::max<uint64_t>(launches_, 1))
             : time / std::max(device_time_, 1.0);
}

}  // namespace coldtrace
