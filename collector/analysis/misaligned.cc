#include "collector/analysis/misaligned.h"

#include <algorithm>

#include "collector/analysis/alignment_cost.h"

namespace coldtrace {
namespace {

using Shape = KernelTimes::Shape;

constexpr double kSerious = 1.25;
constexpr Nanos kSeriousLoss = kMillisecond;
constexpr double kLargeShare = 0.05;
// Small kernels are bound by latency, and lose little to alignment.
constexpr Nanos kShortKernel = 10 * kMicrosecond;
constexpr double kFewThreads = 4096;
constexpr Nanos kLongProduct = 100 * kMicrosecond;
constexpr double kLargeProduct = 128;  // blocks

bool is_serious(const Offender& offender, double lost) {
  return offender.measured() && offender.comparison->slowdown() >= kSerious && lost >= kSeriousLoss;
}

// One for each alignment: the first offender's, and then the slowest first.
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
  if (!classes.empty())
    std::ranges::stable_sort(classes.begin() + 1, classes.end(), std::greater(), &AlignmentClass::slowdown);
  return classes;
}

class Judge {
 public:
  explicit Judge(const AlignmentFacts& facts) : facts_(facts) {
    for (const auto& [key, shape] : facts.times.shapes()) {
      uint64_t runs = 0;
      for (const auto& [alignment, variant] : shape.variants) runs += variant.launches;
      for (const KernelTimes::Node& node : shape.nodes) {
        launches_[node.kernel] += runs;
        threads_[&shape] += node.shape.threads();
      }
    }
  }

  // For the offenders of one kernel and reason.
  std::optional<Finding> judge(std::vector<Offender> offenders) const {
    std::ranges::sort(offenders, std::greater(), [this](const Offender& offender) {
      return std::tuple(is_serious(offender, offender.lost()), offender.lost(),
                        offender.comparison && likely_share(offender) >= kLargeShare, likely_share(offender),
                        offender.variant->first_at, offender.node);
    });
    const Offender worst = offenders.front();
    std::erase_if(offenders,
                  [&](const Offender& offender) { return offender.measured() != worst.measured(); });

    Finding finding = locate(worst);
    Misaligned detail{
        .pointers = worst.pointers,
        .classes = worst.comparison ? classes_of(offenders, worst.shape) : std::vector<AlignmentClass>(),
        .measured = worst.measured(),
        .without_device_times = facts_.totals.without_device_times,
        .whole_graph = worst.in_whole_graph(),
        .other_kernels = worst.other_kernels,
        .launches = launches_.at(worst.launch().kernel),
        .fallback = worst.fallback};
    double lost = 0;
    double likely = 0;
    std::set<const KernelTimes::Variant*> counted;
    for (const Offender& offender : offenders) {
      lost += offender.lost();
      likely += likely_share(offender);
      if (counted.insert(offender.variant).second) detail.share += share_of(*offender.variant);
      finding.count += offender.variant->launches;
      finding.first_at = std::min(finding.first_at, offender.variant->first_at);
      finding.after_warmup = finding.after_warmup || offender.variant->last_at > facts_.steady_since;
    }
    const bool is_product = worst.fallback && worst.fallback->operation == Fallback::Operation::MatrixProduct;
    const bool has_own_time = !detail.whole_graph && !detail.without_device_times;
    const bool is_large_product =
        is_product &&
        (has_own_time ? finding.worst >= kLongProduct : worst.launch().shape.blocks() >= kLargeProduct);
    const bool is_small = has_own_time ? finding.worst < kShortKernel
                                       : worst.launch().shape.threads() < kFewThreads &&
                                             (detail.whole_graph || finding.worst < kLongProduct);
    if (!worst.measured() && !is_large_product && (is_small || likely < kLargeShare)) return std::nullopt;

    finding.lost = static_cast<Nanos>(std::min(lost, static_cast<double>(kLatestTime)));
    finding.causes = {{worst.fallback ? Cause::FallbackKernel : Cause::PointerOffset, finding.lost,
                       worst.measured() && !detail.without_device_times}};
    if (worst.comparison) {
      finding.typical = worst.comparison->reference.time;
      detail.best = worst.comparison->reference;
      if (worst.comparison->reference_kernel != 0)
        detail.best_kernel = facts_.definitions.name(worst.comparison->reference_kernel);
    }
    // The name of such a kernel is evidence in itself, though not of how much is lost.
    if (worst.measured() ? is_serious(worst, lost)
                         : is_large_product && has_own_time && likely >= kLargeShare &&
                               likely * facts_.totals.device_time >= 2 * kSeriousLoss)
      finding.severity = Severity::Warning;
    finding.detail = std::move(detail);
    return finding;
  }

 private:
  Finding locate(const Offender& offender) const {
    const auto& [kernel, shape, checked] = offender.launch();
    const auto [api, stack] = facts_.places.find(kernel, shape, offender.variant->pointers_of(offender.node),
                                                 offender.variant->origin);
    const Definitions& definitions = facts_.definitions;
    return {
        .device = facts_.totals.without_device_times ? std::nullopt : std::optional(offender.shape->device),
        .api = definitions.call_name(api, stack),
        .kernel = definitions.name(kernel),
        .site = definitions.site(stack),
        .phase = definitions.phase(stack),
        .worst = offender.comparison ? offender.comparison->time : offender.variant->all.quantile(0.5),
        .first_at = kLatestTime};
  }

  double share_of(const KernelTimes::Variant& variant) const {
    const Totals& totals = facts_.totals;
    return totals.without_device_times ? static_cast<double>(variant.launches) /
                                             static_cast<double>(std::max<uint64_t>(totals.launches, 1))
                                       : variant.all.total() / std::max(totals.device_time, 1.0);
  }

  // In a graph that was timed whole it is a guess, which only decides what is mentioned.
  double likely_share(const Offender& offender) const {
    return share_of(*offender.variant) *
           std::max(1 / static_cast<double>(offender.shape->nodes.size()),
                    offender.launch().shape.threads() / std::max(threads_.at(offender.shape), 1.0));
  }

  const AlignmentFacts& facts_;
  std::map<NameId, uint64_t> launches_;
  std::unordered_map<const Shape*, double> threads_;
};

// One odd dimension slows a product and both of its gradients, whose thread gives no place.
void fold_products_without_place(std::vector<Finding>& findings) {
  const auto detail_of = [](Finding& finding) -> Misaligned& { return std::get<Misaligned>(finding.detail); };
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    return std::tuple(finding.site.has_value(), finding.severity, std::get<Misaligned>(finding.detail).share);
  });
  std::vector<Finding> kept;
  std::map<uint32_t, size_t> leaders;  // by the multiple to pad to
  for (Finding& finding : findings) {
    const Misaligned& detail = detail_of(finding);
    const Fallback reason = detail.fallback.value_or(Fallback{});
    if (reason.operation == Fallback::Operation::MatrixProduct && !reason.by_pointer && !detail.whole_graph) {
      const auto [leader, is_new] = leaders.try_emplace(reason.multiple, kept.size());
      if (!is_new && !finding.site) {
        Finding& into = kept[leader->second];
        into.severity = std::max(into.severity, finding.severity);
        if (std::optional<Fallback>& fallback = detail_of(into).fallback) {
          ++fallback->similar_kernels;
          fallback->similar_share += detail.share;
        }
        continue;
      }
    }
    kept.push_back(std::move(finding));
  }
  findings = std::move(kept);
}

}  // namespace

std::vector<Finding> find_misaligned(const AlignmentFacts& facts) {
  std::map<std::tuple<NameId, bool, bool>, std::vector<Offender>> groups;
  for (Offender& offender : find_offenders(facts.times, facts.definitions)) {
    // A candidate that an autotuner tried and dropped.
    if (facts.tuning.holds(offender.variant->first_at) && facts.tuning.holds(offender.variant->last_at))
      continue;
    const Fallback reason = offender.fallback.value_or(Fallback{});
    groups[{offender.launch().kernel, reason.by_pointer, reason.by_dimension}].push_back(std::move(offender));
  }
  const Judge judge(facts);
  std::vector<Finding> findings;
  for (auto& [key, offenders] : groups) {
    if (std::optional<Finding> finding = judge.judge(std::move(offenders)))
      findings.push_back(std::move(*finding));
  }
  fold_products_without_place(findings);
  return findings;
}

}  // namespace coldtrace
