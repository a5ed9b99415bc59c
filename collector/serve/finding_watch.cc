#include "collector/serve/finding_watch.h"

#include "collector/host/system.h"
#include "collector/report/novelty.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxKnown = 4096;

// A later report may move time from one cause to another, but a counter cannot go down.
template <typename Number>
Number raise_to(Number& mark, Number value) {
  const Number rise = value > mark ? value - mark : 0;
  mark += rise;
  return rise;
}

Histogram raise_to(Histogram& mark, const Histogram& times) {
  Histogram rise{.total = raise_to(mark.total, times.total)};
  for (size_t bucket = 0; bucket < times.counts.size(); ++bucket)
    rise.counts[bucket] = raise_to(mark.counts[bucket], times.counts[bucket]);
  return rise;
}

bool has_period(const Finding& finding) {
  const auto* spike = std::get_if<Spike>(&finding.detail);
  return spike != nullptr && spike->period.has_value();
}

}  // namespace

// Spikes that gain or lose a period stay one finding. But where one place has spikes with a period and
// others without, the costlier would hide the other, so from then on each has its own entry.
std::string FindingWatch::entry_of(const Finding& finding, const std::vector<Finding>& all) {
  const std::string identity = key_of(finding);
  const std::string second = identity + "|second";
  const bool has_both = known_.contains(second) || std::ranges::any_of(all, [&](const Finding& other) {
                          return has_period(other) != has_period(finding) && key_of(other) == identity;
                        });
  Known& first = known_[identity];
  if (!has_both) first.has_period = has_period(finding);
  return first.has_period == has_period(finding) ? identity : second;
}

// Counts the costs, leaves the findings that are worth telling, and returns how often each entry has
// occurred.
std::map<std::string, uint64_t> FindingWatch::select(const ProcessSummary& process,
                                                     std::vector<Finding>& findings, ProgramMetrics& news) {
  // Every loop has a bottleneck, so it must reach no alert, not even one on the time lost.
  std::erase_if(findings,
                [](const Finding& finding) { return std::holds_alternative<Bottleneck>(finding.detail); });
  count_costs(process, findings, news);
  std::erase_if(findings, [](const Finding& finding) { return finding.severity == Severity::Info; });
  std::ranges::stable_sort(findings, std::greater(), &Finding::lost);
  std::map<std::string, uint64_t> counts;
  if (known_.size() >= kMaxKnown) known_.clear();
  for (const Finding& finding : findings) counts[entry_of(finding, findings)] += finding.count;
  return counts;
}

void FindingWatch::count_from(const ProcessSummary& process, std::vector<Finding> findings) {
  const RankTotals totals = totals_;
  start_over();
  ProgramMetrics ignored;
  for (const auto& [entry, count] : select(process, findings, ignored)) known_[entry].count = count;
  totals_ = totals;
}

FindingWatch::News FindingWatch::take_in(const ProcessSummary& process, std::vector<Finding> findings) {
  ProgramMetrics metrics;
  std::map<std::string, uint64_t> counts = select(process, findings, metrics);
  News news;
  const Nanos now = realtime_now();
  for (const Finding& finding : findings) {
    const auto count = counts.extract(entry_of(finding, findings));
    if (!count) continue;
    Known& known = known_[count.key()];
    const bool is_new = known.id == 0 || is_much_worse(finding, known.worst);
    if (raise_to(known.count, count.mapped()) == 0 && !is_new) continue;
    const ProgramMetrics::Topic topic{kind_name(finding), finding.leading_cause()};
    metrics.last_seen_at[{topic, finding.after_warmup}] = now;
    if (!is_new && findings_store_.refresh(known.id, {{process}, {finding}}, now)) continue;
    known.id = findings_store_.post({0, {{process}, {finding}}, owner_, now, now});
    known.worst = finding.worst;
    ++metrics.findings[topic];
    news.ids.push_back(known.id);
    news.worst_at =
        std::min(news.worst_at, finding.worst_moment ? finding.worst_moment->start : finding.first_at);
    news.is_of_startup = news.is_of_startup && !finding.after_warmup && finding.severity != Severity::Error;
    if (news.title.empty()) news.title = title_of(finding);
  }
  findings_store_.add(program_, metrics);
  return news;
}

void FindingWatch::count_costs(const ProcessSummary& process, const std::vector<Finding>& findings,
                               ProgramMetrics& news) {
  for (const Finding& finding : findings) {
    for (const CauseShare& share : finding.causes) news.lost[{kind_name(finding), share.cause}] += share.time;
  }
  for (auto& [topic, time] : news.lost) time = raise_to(counted_.lost[topic], time);
  if (process.requests) news.requests = raise_to(counted_.requests, process.requests->histogram);
  if (!process.steps) return;
  const StepSummary& steps = *process.steps;
  news.steps = raise_to(counted_.steps, steps.histogram);
  totals_.steps += raise_to(counted_steps_.steps, steps.timed);
  for (size_t category = 0; category < steps.budget.size(); ++category)
    totals_.budget[category] += raise_to(counted_steps_.budget[category], steps.budget[category]);
  news.loop = {raise_to(counted_.loop.span, steps.span), raise_to(counted_.loop.idle, steps.idle)};
  if (!steps.gpu_busy) return;
  counted_.loop.gpu_busy = counted_.loop.gpu_busy.value_or(0);
  news.loop.gpu_busy = raise_to(*counted_.loop.gpu_busy, *steps.gpu_busy);
}

void FindingWatch::start_over() {
  counted_ = {};
  counted_steps_ = {};
  for (auto& [identity, known] : known_) known.count = 0;
}

}  // namespace coldtrace
