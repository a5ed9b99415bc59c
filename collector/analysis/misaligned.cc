#include "collector/analysis/misaligned.h"

#include <algorithm>

namespace coldtrace {
namespace {

using Variant = KernelTimes::Variant;
using Shape = KernelTimes::Shape;

constexpr uint64_t kFewestSamples = 3;
constexpr double kNoticeable = 1.1;
constexpr double kSerious = 1.25;
constexpr Nanos kSeriousLoss = kMillisecond;
constexpr Nanos kTimerGrain = 2 * kMicrosecond;
// No access is wider than a cache line, so only measurement can fault an address that is aligned to one.
constexpr uint32_t kCacheLine = 128;
constexpr double kShareWorthMentioning = 0.05;

uint32_t lowest_alignment(const std::vector<PointerArgument>& pointers) {
  uint32_t lowest = kFullAlignment;
  for (const PointerArgument& pointer : pointers) lowest = std::min(lowest, pointer.alignment());
  return lowest;
}

// The pointers that are aligned worse in `variant` than in `reference`.
std::vector<PointerArgument> worse_pointers(const Variant& variant, const Variant& reference) {
  std::vector<PointerArgument> worse = variant.example.pointers;
  std::erase_if(worse, [&](const PointerArgument& pointer) {
    return std::ranges::any_of(reference.example.pointers, [&](const PointerArgument& other) {
      return other.argument == pointer.argument && other.byte == pointer.byte &&
             other.alignment() <= pointer.alignment();
    });
  });
  return worse;
}

const Variant& best_aligned(const Shape& shape) {
  return std::ranges::max_element(
             shape.variants, {},
             [](const auto& entry) {
               const std::vector<PointerArgument>& pointers = entry.second.example.pointers;
               return std::tuple(
                   entry.second.all.count() >= kFewestSamples && lowest_alignment(pointers) >= kCacheLine,
                   lowest_alignment(pointers), -std::ssize(pointers), entry.second.all.count());
             })
      ->second;
}

struct Comparison {
  Nanos time = 0;
  Nanos reference_time = 0;
  bool alike = false;  // the two sides did the same work, as far as can be told
  bool apart = false;  // and their times hardly overlap

  double slowdown() const {
    return static_cast<double>(time) / static_cast<double>(std::max<Nanos>(reference_time, 1));
  }
};

Comparison compare(const Timings& timings, const Timings& reference, bool alike) {
  return {timings.quantile(0.5), reference.quantile(0.5),
          alike && std::min(timings.count(), reference.count()) >= kFewestSamples,
          timings.quantile(0.25) > reference.quantile(0.75) + kTimerGrain};
}

// True if the time stays put while the scalars change, as with a seed or a step number.
bool ignores_scalars(const Variant& variant) {
  return variant.by_scalars.size() == KernelTimes::kMostDigests &&
         static_cast<double>(variant.all.quantile(0.9)) <
             kNoticeable * static_cast<double>(variant.all.quantile(0.1));
}

Comparison compare(const Variant& variant, const Variant& reference) {
  Comparison best =
      compare(variant.all, reference.all, ignores_scalars(variant) && ignores_scalars(reference));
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
  return best;
}

// A variant that has, or may have, a cost.
struct Offender {
  const Shape* shape;
  const Variant* variant;
  std::vector<PointerArgument> pointers;
  std::optional<Comparison> comparison;
  AlignmentClass reference;

  bool measured() const { return comparison && comparison->alike; }
  double lost() const { return measured() ? variant->all.total() * (1 - 1 / comparison->slowdown()) : 0; }
};

void add_offenders(const Shape& shape, std::vector<Offender>& offenders) {
  const Variant& reference = best_aligned(shape);
  for (const auto& [key, variant] : shape.variants) {
    Offender offender{&shape, &variant, worse_pointers(variant, reference)};
    if (offender.pointers.empty()) {
      offender.pointers = variant.example.pointers;
    } else if (variant.all.count() > 0 && reference.all.count() > 0) {
      const Comparison comparison = compare(variant, reference);
      if (comparison.slowdown() < kNoticeable || (comparison.alike && !comparison.apart)) continue;
      offender.comparison = comparison;
      offender.reference = {lowest_alignment(reference.example.pointers), reference.launches,
                            comparison.reference_time, 1};
    }
    if (offender.measured() || lowest_alignment(offender.pointers) < kCacheLine)
      offenders.push_back(offender);
  }
}

// Slowest first, one for each alignment.
std::vector<AlignmentClass> classes_of(const std::vector<Offender>& offenders, const Shape* shape) {
  std::vector<AlignmentClass> classes;
  for (const Offender& offender : offenders) {
    if (offender.shape != shape || !offender.comparison) continue;
    const uint32_t alignment = lowest_alignment(offender.pointers);
    auto same = std::ranges::find(classes, alignment, &AlignmentClass::alignment);
    if (same == classes.end()) {
      same = classes.insert(same, {alignment, 0, offender.comparison->time, offender.comparison->slowdown()});
    }
    same->launches += offender.variant->launches;
  }
  std::ranges::stable_sort(classes, std::greater(), &AlignmentClass::slowdown);
  return classes;
}

}  // namespace

std::vector<Finding> find_misaligned(const KernelTimes& times, Nanos steady_since,
                                     const Definitions& definitions) {
  struct Kernel {
    std::vector<Offender> offenders;
    uint64_t launches = 0;
  };
  std::map<NameId, Kernel> kernels;
  for (const auto& [key, shape] : times.shapes()) {
    Kernel& kernel = kernels[shape.variants.begin()->second.example.subject];
    add_offenders(shape, kernel.offenders);
    for (const auto& [variant_key, variant] : shape.variants) kernel.launches += variant.launches;
  }

  std::vector<Finding> findings;
  for (auto& [name, kernel] : kernels) {
    std::vector<Offender>& offenders = kernel.offenders;
    if (offenders.empty()) continue;
    std::ranges::sort(offenders, std::greater(), [](const Offender& offender) {
      return std::tuple(offender.lost(), offender.comparison.has_value(), offender.variant->all.total(),
                        offender.variant->example.start);
    });
    const Offender worst = offenders.front();
    std::erase_if(offenders,
                  [&](const Offender& offender) { return offender.measured() != worst.measured(); });

    const Call& example = worst.variant->example;
    const StackId stack = example.stack != 0 ? example.stack : worst.shape->stack;
    Finding finding{
        .device = times.without_device_times() ? std::nullopt : std::optional(worst.shape->device),
        .api = definitions.call_name(example.api, stack),
        .kernel = definitions.name(name),
        .site = definitions.site(stack),
        .phase = definitions.phase(stack),
        .worst = worst.comparison ? worst.comparison->time : worst.variant->all.quantile(0.5),
        .first_at = kLatestTime};
    double lost = 0;
    double time = 0;
    for (const Offender& offender : offenders) {
      lost += offender.lost();
      time += offender.variant->all.total();
      finding.count += offender.variant->launches;
      finding.first_at = std::min(finding.first_at, offender.variant->example.start);
      finding.after_warmup = finding.after_warmup || offender.variant->last_at > steady_since;
    }
    const double share = times.share_of(finding.count, time);
    if (!worst.measured() && share < kShareWorthMentioning) continue;

    finding.lost = static_cast<Nanos>(std::min(lost, static_cast<double>(kLatestTime)));
    finding.causes = {
        {Cause::PointerOffset, finding.lost, worst.measured() && !times.without_device_times()}};
    if (worst.comparison) finding.typical = worst.comparison->reference_time;
    if (worst.measured() && worst.comparison->slowdown() >= kSerious && finding.lost >= kSeriousLoss) {
      finding.severity = Severity::Warning;
    }
    finding.detail = Misaligned{worst.pointers,
                                classes_of(offenders, worst.shape),
                                worst.reference,
                                worst.measured(),
                                times.without_device_times(),
                                kernel.launches,
                                share};
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace coldtrace
