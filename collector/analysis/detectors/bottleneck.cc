#include "collector/analysis/detectors/bottleneck.h"

#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

Finding bottleneck(const Transfers& loop, Cause cause, Nanos saving, Bottleneck detail,
                   const DetectorContext& context) {
  const Nanos each = saving / static_cast<Nanos>(loop.steps);
  detail.share = ratio(saving, loop.time);
  return {.detail = detail,
          .severity = detail.share >= policy::kSeriousShareOfStep ? Severity::Warning : Severity::Info,
          .count = loop.steps,
          .lost = saving,
          .worst = each,
          .typical = each,
          .first_at = loop.span.start,
          .after_warmup = loop.span.end > context.warm_since,
          .causes = {{cause, saving, false}}};
}

std::optional<Finding> frequent_syncs(const Series& main, const DetectorContext& context) {
  const Transfers& loop = main.transfers();
  if (loop.fetches < policy::kMinRepeats * loop.steps) return std::nullopt;
  Finding finding =
      bottleneck(loop, Cause::FrequentSync, loop.fetching, {.waits = loop.fetches / loop.steps}, context);
  std::pair<uint64_t, StackId> most;
  for (const auto& [kernel, count] : loop.fetches_beside) {
    const auto stack = loop.kernel_stacks.find(kernel);
    if (stack != loop.kernel_stacks.end() && context.definitions.site(stack->second))
      most = std::max(most, {count, stack->second});
  }
  finding.api = context.definitions.name(loop.fetch_api);
  finding.site = context.definitions.site(most.second);
  return finding;
}

// A framework that stages its uploads on a pool of threads holds the loop up in no call of the loop's own.
std::optional<Finding> staged_uploads(const Account& account, const Series& main,
                                      const DetectorContext& context) {
  const Transfers& loop = main.transfers();
  uint64_t bytes = loop.uploaded;
  uint64_t arrays = loop.uploads;
  for (const auto& [key, series] : account.series()) {
    if (series.runs_kernels() || series.last_at() <= loop.span.start) continue;
    bytes += series.transfers().uploaded;
    arrays += series.transfers().uploads;
  }
  // A batch is an array or two, and weights are many.
  if (arrays < policy::kMinRepeats * loop.steps) return std::nullopt;
  Finding finding =
      bottleneck(loop, Cause::GpuBound, loop.uploading, {.uploaded = bytes / loop.steps}, context);
  for (const auto& [kernel, stack] : loop.kernel_stacks) {
    if (!finding.site) finding.site = context.definitions.site(stack);
  }
  return finding;
}

}  // namespace

std::vector<Finding> find_bottlenecks(const Account& account, const DetectorContext& context) {
  const Series* main = account.main_series();
  if (main == nullptr || main->transfers().steps < policy::kSteadySteps) return {};
  std::optional<Finding> best;
  for (const std::optional<Finding>& one :
       {frequent_syncs(*main, context), staged_uploads(account, *main, context)}) {
    if (one && ratio(one->lost, main->transfers().time) >= policy::kAlike &&
        (!best || one->lost > best->lost))
      best = one;
  }
  return best ? std::vector{*best} : std::vector<Finding>();
}

}  // namespace coldtrace
