#include "collector/analysis/detectors/bottleneck.h"

#include <cmath>

#include "collector/analysis/stats/quantiles.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxLines = 4;

// The samples of one function count together, and its costliest line stands for them, if `by_function`.
std::vector<Bottleneck::Line> costliest_lines(const UsualSteps::Places& places,
                                              const Definitions& definitions, bool by_function) {
  struct Group {
    Nanos total = 0;
    std::pair<Nanos, const Site*> costliest;
  };
  std::map<std::tuple<std::string, std::string, uint32_t>, Group> groups;
  Nanos total = 0;
  for (const auto& [stack, amount] : places) {
    const Site* site = definitions.find_site(stack);
    if (!has_place(site)) continue;
    Group& group = groups[{site->file, site->function, by_function ? 0 : site->line}];
    group.total += amount;
    if (amount > group.costliest.first) group.costliest = {amount, site};
    total += amount;
  }
  std::vector<Bottleneck::Line> lines;
  lines.reserve(groups.size());
  for (const auto& [key, group] : groups)
    lines.push_back({*group.costliest.second, ratio(group.total, total)});
  std::ranges::stable_sort(lines, std::greater(), &Bottleneck::Line::share);
  std::erase_if(lines, [](const Bottleneck::Line& line) { return line.share < policy::kLargeShare; });
  lines.resize(std::min(lines.size(), kMaxLines));
  return lines;
}

// The collector's samples of a running thread have no Python stack, and say nothing of this.
double share_of(bool (*holds)(const Site*), const UsualSteps::Places& places,
                const Definitions& definitions) {
  Nanos part = 0;
  Nanos total = 0;
  for (const auto& [stack, time] : places) {
    const Site* site = definitions.find_site(stack);
    total += has_place(site) || holds(site) ? time : 0;
    part += holds(site) ? time : 0;
  }
  return ratio(part, total);
}

// What each cause costs one usual step of the main loop.
class Gains {
 public:
  Gains(const Account& account, const Series& main, const DetectorContext& context)
      : main_(main), usual_(main.usual_steps()), context_(context) {
    detail_.step = per_step(usual_.time()) + gain(Scenario::Traced);
    if (!is_untimed()) detail_.gpu_busy = per_step(usual_.gpu_busy);
    detail_.launches = ratio(static_cast<Nanos>(usual_.launches), static_cast<Nanos>(usual_.count));
    detail_.launches_graphs = (usual_.flags & Operation::kGraph) != 0;
    const StepWaits& waits = main.waits();
    detail_.waits = ratio(static_cast<Nanos>(waits.count), static_cast<Nanos>(waits.steps));
    detail_.fetches = policy::is_most(waits.fetches, waits.count);
    detail_.tf32_gain = context.has_tf32 ? worth_naming(gain(Scenario::Tf32)) : 0;
    detail_.overlap_gain = worth_naming(gain(Scenario::HiddenCopies));
    detail_.hides_gpu_work =
        policy::is_nearly_all(usual_.working - usual_.time_in(Category::Host), usual_.gpu_busy);
    add_host_gains();
    gains_[Cause::LaunchBound] = gain(Scenario::Graph);
    gains_[Cause::CollectiveBound] = gain(Scenario::NoCollectives) + per_step(usual_.for_peers);
    gains_[Cause::GpuBound] = std::max(detail_.tf32_gain, detail_.overlap_gain);
    if (std::round(detail_.waits) >= policy::kMinRepeats)
      gains_[Cause::FrequentSync] = gain(Scenario::NoWaits);
    // Gains that were added up can overlap, but nothing on the host shortens the GPU's own work.
    for (const Cause cause : {Cause::InputWait, Cause::HostBound})
      gains_[cause] = std::min(gains_[cause], detail_.step - detail_.gpu_busy.value_or(0));
    add_staged_uploads(account);
  }

  // A loader's work on the loop's own thread competes as part of the host's work.
  std::optional<Cause> leading() const {
    const std::optional<Cause> cause = costliest();
    return cause == Cause::HostBound && detail_.has_no_workers ? Cause::InputWait : cause;
  }

  std::optional<Cause> costliest() const {
    const auto [largest, most] =
        *std::ranges::max_element(gains_, {}, [](const auto& one) { return one.second; });
    const Nanos on_gpu = gain(Scenario::NoGpuWork);
    // With no device times, the GPU may have been busy behind any host time. It is known to keep up only if
    // the step waits for it, and briefly.
    if (is_untimed()) {
      if (policy::is_most(on_gpu, detail_.step)) return Cause::GpuBound;
      const bool keeps_up = policy::is_most(detail_.waits, 1) && ratio(on_gpu, detail_.step) < policy::kAlike;
      return keeps_up ? std::optional(largest) : std::nullopt;
    }
    // No graph is possible until the waits are gone, so its gain counts for them against other work on the
    // host.
    const Nanos with_graph = of(Cause::FrequentSync) + of(Cause::LaunchBound);
    if (ratio(of(Cause::FrequentSync), detail_.step) >= policy::kAlike && detail_.uploaded == 0 &&
        with_graph >= std::max(of(Cause::HostBound), of(Cause::InputWait)))
      return Cause::FrequentSync;
    // The GPU's own work is what the program is for, so any cost that is worth removing comes before it.
    if (ratio(most, detail_.step) >= policy::kSeriousShareOfStep) return largest;
    if (on_gpu >= most || policy::is_most(*detail_.gpu_busy, detail_.step)) return Cause::GpuBound;
    return largest;
  }

  Bottleneck detail_for(Cause cause) const {
    Bottleneck detail = detail_;
    detail.gain = std::clamp<Nanos>(of(cause), 0, detail.step);
    // A loader's share of the thread's own work is known only from samples, so its real cost may be higher.
    const bool is_estimate = cause == Cause::LaunchBound || cause == Cause::FrequentSync ||
                             detail.uploaded != 0 || (cause == Cause::InputWait && detail.has_no_workers);
    detail.is_upper_bound = is_untimed() || !is_estimate;
    for (const auto& [other, time] : gains_) {
      const bool is_same_work = other == Cause::HostBound && detail.has_no_workers;
      if (other != cause && !is_same_work && !is_untimed() &&
          ratio(time, detail.step) >= policy::kSeriousShareOfStep &&
          time > detail.next.value_or(Bottleneck::Gain()).time)
        detail.next = {other, std::min(time, detail.step)};
    }
    const Definitions& definitions = context_.definitions;
    if (cause == Cause::FrequentSync)
      detail.lines = costliest_lines(main_.waits().places, definitions, false);
    if (cause == Cause::HostBound) detail.lines = costliest_lines(usual_.host_work, definitions, true);
    if (cause == Cause::InputWait) {
      const UsualSteps::Places& places = detail.has_no_workers ? usual_.own_work : usual_.input;
      detail.lines = costliest_lines(places, definitions, false);
      detail.in_loader =
          detail.has_no_workers || policy::is_most(share_of(loads_data, places, definitions), 1);
      detail.workers = usual_.workers;
      if (usual_.workers_watched > 0)
        detail.workers_busy = std::min(ratio(usual_.workers_busy, usual_.workers_watched), 1.0);
    }
    return detail;
  }

 private:
  bool is_untimed() const {
    return (usual_.flags & Operation::kUntimed) != 0 && !policy::is_most(usual_.sampled, usual_.count);
  }
  Nanos per_step(Nanos total) const { return total / static_cast<Nanos>(usual_.count); }
  Nanos gain(Scenario scenario) const {
    return per_step(usual_.replayed.in(Scenario::Untraced)-usual_.replayed.in(scenario));
  }
  Nanos of(Cause cause) const { return gains_.contains(cause) ? gains_.at(cause) : 0; }
  Nanos worth_naming(Nanos time) const { return ratio(time, detail_.step) >= policy::kLargeShare ? time : 0; }

  // A loader that has no workers does its work on the loop's own thread.
  void add_host_gains() {
    const Nanos input = usual_.time_in(Category::Input);
    // A wait for other ranks on the host sleeps or spins, and is neither the loop's input nor its work.
    const Nanos all_asleep = std::max<Nanos>(gain(Scenario::NoSleeps), 0);
    const Nanos for_peers = per_step(usual_.for_peers);
    const Nanos asleep = std::max<Nanos>(all_asleep - for_peers, 0);
    const Nanos waiting = scaled(
        asleep, ratio(input, input + usual_.time_in(Category::Blocked) + usual_.time_in(Category::Unknown)));
    const Nanos on_host = gain(Scenario::NoHostWork) + all_asleep - for_peers - waiting;
    // If it prepares the batches here, its sampler's work and its own are part of that.
    const bool has_no_workers = share_of(prepares_batch, usual_.own_work, context_.definitions) > 0;
    const double in_loader = has_no_workers ? share_of(loads_data, usual_.own_work, context_.definitions) : 0;
    Nanos loading = std::min(scaled(per_step(usual_.own_work_time), in_loader), on_host);
    if (!policy::is_most(loading, on_host)) loading = 0;
    detail_.has_no_workers = loading > waiting;
    detail_.is_asleep = policy::is_most(per_step(usual_.time_in(Category::Blocked)), on_host);
    gains_[Cause::InputWait] = waiting + loading;
    gains_[Cause::HostBound] = on_host;
  }

  // A framework that stages its uploads on a pool of threads holds the loop up in no call of the loop's own.
  void add_staged_uploads(const Account& account) {
    const Transfers& own = main_.transfers();
    uint64_t bytes = own.uploaded;
    uint64_t arrays = own.uploads;
    for (const auto& [key, series] : account.series()) {
      if (series.runs_kernels() || series.last_at() <= usual_.span.start) continue;
      bytes += series.transfers().uploaded;
      arrays += series.transfers().uploads;
    }
    const Nanos staging = own.staging / static_cast<Nanos>(own.steps);
    // A batch is an array or two, and weights are many.
    if (arrays < policy::kMinRepeats * own.steps || ratio(staging, detail_.step) < policy::kAlike) return;
    detail_.uploaded = bytes / own.steps;
    detail_.step = std::max(detail_.step, staging);
    gains_[Cause::HostBound] -= staging;
    gains_[Cause::InputWait] -= staging;
    gains_[Cause::GpuBound] = staging;
  }

  const Series& main_;
  const UsualSteps& usual_;
  const DetectorContext& context_;
  Bottleneck detail_;
  std::map<Cause, Nanos> gains_;
};

}  // namespace

std::vector<Finding> find_bottlenecks(const Account& account, const DetectorContext& context) {
  const Series* main = account.main_series();
  if (main == nullptr || main->usual_steps().count < 2 || !main->runs_kernels()) return {};
  const UsualSteps& usual = main->usual_steps();
  const Gains gains(account, *main, context);
  const std::optional<Cause> cause = gains.leading();
  if (!cause) return {};
  Bottleneck detail = gains.detail_for(*cause);
  const Nanos lost = detail.gain * static_cast<Nanos>(context.warm_steps);
  Finding finding{
      .severity = detail.share() >= policy::kSeriousShareOfStep ? Severity::Warning : Severity::Info,
      .count = context.warm_steps,
      .lost = lost,
      .worst = detail.gain,
      .typical = detail.gain,
      .first_at = usual.span.start,
      .after_warmup = usual.span.end > context.warm_since,
      .causes = {{*cause, lost, detail.gpu_busy && usual.sampled == 0}},
      .worst_moment = Interval{usual.span.end - detail.step, usual.span.end}};
  if (*cause == Cause::FrequentSync) finding.api = context.definitions.name(main->waits().api);
  const bool is_in_gap = (*cause == Cause::InputWait || *cause == Cause::HostBound) && usual.longest_gap > 0;
  finding.site = !detail.lines.empty() ? detail.lines.front().site
                 : is_in_gap           ? context.definitions.site(usual.after_longest_gap.stack)
                                       : std::nullopt;
  if (!finding.site) finding.site = main->site_of_costliest_kernel(context.definitions);
  finding.detail = std::move(detail);
  return {std::move(finding)};
}

}  // namespace coldtrace
