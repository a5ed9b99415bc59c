#include "collector/analysis/alignment/misaligned.h"

#include <algorithm>

#include "collector/analysis/alignment/alignment_cost.h"
#include "collector/analysis/policy.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

using Shape = KernelTimes::Shape;

bool is_serious(const MisalignedLaunch& suspect, double lost) {
  if (!suspect.measured() || lost < policy::kSeriousAlignmentLoss) return false;
  // The other launches of a sequence dilute the slowdown.
  return suspect.comparison->slowdown() >=
         (suspect.comparison->launches_in_sequence > 0 ? 1 + policy::kAlike : policy::kSeriousSlowdown);
}

// One for each alignment: the first suspect's, and then the slowest first.
std::vector<AlignmentClass> classes_of(const std::vector<MisalignedLaunch>& suspects, const Shape* shape) {
  std::vector<AlignmentClass> classes;
  for (const MisalignedLaunch& suspect : suspects) {
    if (suspect.shape != shape || !suspect.comparison) continue;
    const uint32_t alignment = lowest_alignment(suspect.pointers);
    auto same = std::ranges::find(classes, alignment, &AlignmentClass::alignment);
    if (same == classes.end()) {
      same = classes.insert(same, {alignment, 0, suspect.comparison->time, suspect.comparison->slowdown()});
    }
    same->launches += suspect.variant->launches;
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

  // For the suspects of one kernel and reason.
  std::optional<Finding> judge(std::vector<MisalignedLaunch> suspects) const {
    std::ranges::sort(suspects, std::greater(), [this](const MisalignedLaunch& suspect) {
      return std::tuple(is_serious(suspect, suspect.lost()), suspect.lost(),
                        suspect.comparison && likely_share(suspect) >= policy::kLargeShare,
                        likely_share(suspect), suspect.variant->first_at, suspect.node);
    });
    const MisalignedLaunch worst = suspects.front();
    std::erase_if(suspects,
                  [&](const MisalignedLaunch& suspect) { return suspect.measured() != worst.measured(); });

    Finding finding = locate(worst);
    const bool is_sampled = worst.variant->is_sampled && worst.variant->all.count() > 0 &&
                            (!worst.comparison || worst.comparison->launches_in_sequence == 0);
    Misaligned detail{
        .pointers = worst.pointers,
        .classes = worst.comparison ? classes_of(suspects, worst.shape) : std::vector<AlignmentClass>(),
        .measured = worst.measured(),
        .without_device_times = facts_.totals.without_device_times && !is_sampled,
        .is_sampled = is_sampled,
        .whole_graph = worst.in_whole_graph(),
        .in_sequence = worst.comparison && worst.comparison->launches_in_sequence > 0,
        .other_kernels = worst.other_kernels,
        .launches = launches_.at(worst.launch().kernel),
        .fallback = worst.fallback};
    double lost = 0;
    double likely = 0;
    std::set<const KernelTimes::Variant*> counted;
    for (const MisalignedLaunch& suspect : suspects) {
      lost += suspect.lost();
      likely += likely_share(suspect);
      if (counted.insert(suspect.variant).second) detail.share += share_of(*suspect.variant);
      finding.count += suspect.variant->launches;
      finding.first_at = std::min(finding.first_at, suspect.variant->first_at);
      finding.after_warmup = finding.after_warmup || suspect.variant->last_at > facts_.steady_since;
    }
    const bool is_product = worst.fallback && worst.fallback->operation == Fallback::Operation::MatrixProduct;
    const bool has_own_time = !detail.whole_graph && !detail.without_device_times;
    const bool is_large_product =
        is_product && (has_own_time ? finding.worst >= policy::kLongProduct
                                    : worst.launch().shape.blocks() >= policy::kLargeProduct);
    const bool is_small = has_own_time ? finding.worst < policy::kShortKernel
                                       : worst.launch().shape.threads() < policy::kFewThreads &&
                                             (detail.whole_graph || finding.worst < policy::kLongProduct);
    if (!worst.measured() && !is_large_product && (is_small || likely < policy::kLargeShare))
      return std::nullopt;
    const bool is_in_library =
        is_library_kernel(finding.kernel) || (finding.site && !role_of(&*finding.site).library.empty());
    if (!worst.measured() && !worst.fallback && is_in_library) return std::nullopt;
    if (!worst.measured() && is_large_product && has_own_time) {
      detail.estimated_slowdown = policy::fallback_slowdown(worst.fallback->reads);
      lost = detail.share * facts_.totals.device_time * (1 - 1 / detail.estimated_slowdown);
    }

    finding.lost = static_cast<Nanos>(std::min(lost, static_cast<double>(kLatestTime)));
    finding.causes = {{worst.fallback ? Cause::FallbackKernel : Cause::PointerOffset, finding.lost,
                       worst.measured() && !facts_.totals.without_device_times}};
    if (worst.comparison) {
      finding.typical = worst.comparison->reference.time;
      detail.best = worst.comparison->reference;
      if (worst.comparison->reference_kernel != 0)
        detail.best_kernel = facts_.definitions.name(worst.comparison->reference_kernel);
    }
    // The name of such a kernel is evidence in itself.
    if (worst.measured() ? is_serious(worst, lost)
                         : is_large_product && has_own_time && likely >= policy::kLargeShare &&
                               likely * facts_.totals.device_time >= 2 * policy::kSeriousAlignmentLoss)
      finding.severity = Severity::Warning;
    finding.detail = std::move(detail);
    return finding;
  }

 private:
  Finding locate(const MisalignedLaunch& suspect) const {
    const auto& [kernel, shape, checked] = suspect.launch();
    const auto [api, stack] = facts_.places.find(kernel, shape, suspect.variant->pointers_of(suspect.node),
                                                 suspect.variant->origin);
    const Definitions& definitions = facts_.definitions;
    return {
        .device = facts_.totals.without_device_times ? std::nullopt : std::optional(suspect.shape->device),
        .api = definitions.call_name(api, stack),
        .kernel = definitions.name(kernel),
        .site = definitions.site(stack),
        .phase = definitions.phase(stack),
        .worst = suspect.comparison ? suspect.comparison->time : suspect.variant->all.quantile(0.5),
        .first_at = kLatestTime};
  }

  double share_of(const KernelTimes::Variant& variant) const {
    const Totals& totals = facts_.totals;
    return totals.without_device_times && (!variant.is_sampled || variant.all.count() == 0)
               ? static_cast<double>(variant.launches) /
                     static_cast<double>(std::max<uint64_t>(totals.launches, 1))
               : variant.total() / std::max(totals.device_time, 1.0);
  }

  // In a graph that was timed whole it is a guess, which only decides what is mentioned.
  double likely_share(const MisalignedLaunch& suspect) const {
    return share_of(*suspect.variant) *
           std::max(1 / static_cast<double>(suspect.shape->nodes.size()),
                    suspect.launch().shape.threads() / std::max(threads_.at(suspect.shape), 1.0));
  }

  const AlignmentFacts& facts_;
  std::map<NameId, uint64_t> launches_;
  std::unordered_map<const Shape*, double> threads_;
};

// One odd dimension slows every product that has it, their gradients too. Products that it leaves equally
// narrow loads are taken to share it.
void join_products_of_one_dimension(std::vector<Finding>& findings) {
  const auto detail_of = [](Finding& finding) -> Misaligned& { return std::get<Misaligned>(finding.detail); };
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    return std::tuple(finding.site.has_value(), finding.severity, std::get<Misaligned>(finding.detail).share);
  });
  std::vector<Finding> kept;
  std::map<std::pair<uint32_t, uint32_t>, size_t> leaders;
  for (Finding& finding : findings) {
    const Misaligned& detail = detail_of(finding);
    const Fallback reason = detail.fallback.value_or(Fallback{});
    if (reason.operation == Fallback::Operation::MatrixProduct && !reason.by_pointer && !detail.whole_graph) {
      const auto [leader, is_new] = leaders.try_emplace({reason.multiple, reason.reads}, kept.size());
      if (!is_new) {
        Finding& into = kept[leader->second];
        into.severity = std::max(into.severity, finding.severity);
        into.causes.front().time = into.lost += finding.lost;
        into.after_warmup = into.after_warmup || finding.after_warmup;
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
  std::map<std::tuple<NameId, bool, bool>, std::vector<MisalignedLaunch>> groups;
  for (MisalignedLaunch& suspect :
       find_misaligned_launches(facts.times, facts.host_times, facts.definitions)) {
    // A candidate that an autotuner tried and dropped.
    if (facts.tuning.holds(suspect.variant->first_at) && facts.tuning.holds(suspect.variant->last_at))
      continue;
    const Fallback reason = suspect.fallback.value_or(Fallback{});
    groups[{suspect.launch().kernel, reason.by_pointer, reason.by_dimension}].push_back(std::move(suspect));
  }
  const Judge judge(facts);
  std::vector<Finding> findings;
  for (auto& [key, suspects] : groups) {
    if (std::optional<Finding> finding = judge.judge(std::move(suspects)))
      findings.push_back(std::move(*finding));
  }
  join_products_of_one_dimension(findings);
  return findings;
}

}  // namespace coldtrace
