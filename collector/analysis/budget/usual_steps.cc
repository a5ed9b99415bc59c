#include "collector/analysis/budget/usual_steps.h"

#include <numeric>

#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

void add_to(UsualSteps::Places& places, StackId stack, Nanos amount) {
  constexpr size_t kMaxStacks = 4096;
  if (stack != 0 && amount > 0 && (places.size() < kMaxStacks || places.contains(stack)))
    places[stack] += amount;
}

}  // namespace

Nanos UsualSteps::time() const { return std::reduce(budget.begin(), budget.end()); }

void UsualSteps::add(const Unit& step, const Budget& own) {
  ++count;
  span = {std::min(span.start, step.interval.start), std::max(span.end, step.interval.end)};
  for (size_t category = 0; category < budget.size(); ++category) budget[category] += own[category];
  for (size_t scenario = 0; scenario < kScenarios; ++scenario)
    replayed[scenario] += step.replayed[scenario] - step.idle;
  replayed.in(Scenario::NoSleeps) += step.idle;  // which it never had
  launches += step.launches;
  gpu_busy += step.gpu_busy();
  sampled += step.has(Operation::kSampled) ? 1 : 0;
  working += step.working;
  flags = step.flags;
  for (const Segment& segment : step.segments) {
    if (segment.place.is_gap) add_gap(segment);
  }
}

void UsualSteps::add_gap(const Segment& gap) {
  const Evidence& evidence = gap.evidence;
  const Nanos asleep = gap.asleep() + gap.time_of(Cause::ChildProcess);
  const Nanos running = gap.time() - asleep - gap.time_of(Cause::PeerWait);
  for_peers += gap.time_of(Cause::PeerWait);
  add_to(gap.pause == Pause::Input ? input : host_work, evidence.blocked_in, asleep);
  add_to(host_work, evidence.where, running);
  if (gap.leads_step || gap.time() >= policy::kSlowDispatch) {
    own_work_time += running;
    add_to(own_work, evidence.where, running);
  }
  if (gap.place.stack != 0 && gap.time() > longest_gap) {
    longest_gap = gap.time();
    after_longest_gap = gap.place;
  }
  if (!evidence.workers_busy) return;
  workers = evidence.workers;
  workers_watched += asleep;
  workers_busy += scaled(asleep, *evidence.workers_busy);
}

void UsualSteps::describe(StepSummary& summary, const Definitions& definitions) const {
  constexpr size_t kMaxLines = 8;
  const auto steps = static_cast<Nanos>(std::max<uint64_t>(count, 1));
  std::ranges::transform(budget, summary.usual.begin(), [steps](Nanos time) { return time / steps; });
  const Nanos on_host = time_in(Category::Host) + time_in(Category::Blocked);
  for (const auto& [places, category, total] : {std::tuple(&host_work, Category::Host, on_host),
                                                {&input, Category::Input, time_in(Category::Input)}}) {
    std::map<std::pair<std::string, uint32_t>, StepSummary::Line> lines;
    Nanos sampled = 0;
    for (const auto& [stack, time] : *places) {
      const std::optional<Site> site = definitions.site(stack);
      if (!site) continue;
      lines.try_emplace({site->file, site->line}, StepSummary::Line{*site, category}).first->second.time +=
          time;
      sampled += time;
    }
    for (auto& [place, line] : lines) {
      line.time = scaled(total / steps, ratio(line.time, sampled));
      summary.lines.push_back(std::move(line));
    }
  }
  std::ranges::stable_sort(summary.lines, std::greater(), &StepSummary::Line::time);
  summary.lines.resize(std::min(summary.lines.size(), kMaxLines));
}

void StepWaits::add(std::span<const Operation> operations) {
  ++steps;
  const Operation* latest = nullptr;  // submission since the last wait
  for (const Operation& one : operations) {
    if (one.has(Operation::kSubmits)) latest = &one;
    if (!one.has(Operation::kWaits) || one.has(Operation::kOpensStep) || latest == nullptr) continue;
    const bool is_fetch = latest->has(Operation::kReadsBack) && latest->bytes < policy::kLargeCopy;
    ++count;
    fetches += is_fetch ? 1 : 0;
    api = one.place.api;
    add_to(places, one.place.stack == 0 && is_fetch ? latest->place.stack : one.place.stack, 1);
    latest = nullptr;
  }
}

}  // namespace coldtrace
