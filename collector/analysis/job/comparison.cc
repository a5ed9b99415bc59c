#include "collector/analysis/job/comparison.h"

#include <algorithm>

#include "collector/analysis/stats/quantiles.h"
#include "collector/events/base_name.h"

namespace coldtrace {
namespace {

Nanos time_of_family(const Finding& finding, Cause family) {
  Nanos time = 0;
  for (const CauseShare& share : finding.causes) time += family_of(share.cause) == family ? share.time : 0;
  return time;
}

bool same_function(const Finding& left, const Finding& right) {
  return left.site && right.site && left.site->function == right.site->function;
}

bool same_line(const Finding& left, const Finding& right) {
  return same_function(left, right) && left.site->line == right.site->line;
}

// 0 if the two are not about the same trouble. Lines count for little, because a fix shifts them.
int likeness(const Finding& before, const Finding& after) {
  if (before.detail.index() != after.detail.index()) return 0;
  const Cause family = family_of(before.leading_cause());
  const bool same_family = family == family_of(after.leading_cause());
  const bool same_kernel = !before.kernel.empty() && before.kernel == after.kernel;
  bool same_subject = same_kernel;
  if (const auto* one = std::get_if<FirstCall>(&before.detail)) {
    const auto& other = std::get<FirstCall>(after.detail);
    const bool same_source = one->owner == other.owner && base_name(one->binary) == base_name(other.binary);
    same_subject |= same_family && (family == Cause::DriverInit ||
                                    (same_source && (family != Cause::Unknown || before.api == after.api)));
  } else if (const auto* spike = std::get_if<Spike>(&before.detail)) {
    const auto& other = std::get<Spike>(after.detail);
    same_subject = same_family && spike->period.has_value() == other.period.has_value() &&
                   spike->shift.has_value() == other.shift.has_value();
  } else if (!std::holds_alternative<Misaligned>(before.detail)) {
    same_subject = same_family;
  }
  const bool same_key = key_of(before) == key_of(after);
  if (!same_subject && !same_key) return 0;
  const auto points = [](bool holds, int worth) { return holds ? worth : 0; };
  return 1 + points(same_key, 64) + points(same_family, 16) +
         points(before.after_warmup == after.after_warmup, 8) + points(same_kernel, 4) +
         points(before.severity == after.severity, 4) + points(same_function(before, after), 2) +
         points(same_line(before, after), 1);
}

Change change_of(const Finding& before, const Finding& after) {
  const Cause family = family_of(before.leading_cause());
  const bool is_steady = std::holds_alternative<Bottleneck>(before.detail);
  if (is_steady && 10 * after.worst < before.worst) return Change::Gone;
  if (!is_steady && 10 * time_of_family(after, family) < time_of_family(before, family) &&
      time_of_family(after, family) < kMillisecond)
    return 2 * (before.lost - after.lost) > time_of_family(before, family) ? Change::Gone : Change::Changed;
  if (std::holds_alternative<FirstCall>(before.detail)) {
    const bool elsewhere = before.site && after.site && !same_line(before, after) &&
                           (before.api != after.api || !same_function(before, after));
    if (elsewhere || before.after_warmup != after.after_warmup || before.phase != after.phase)
      return Change::Moved;
  }
  // A cost in every step grows with the length of the run.
  const auto [less, more] =
      is_steady ? std::minmax(before.worst, after.worst) : std::minmax(before.lost, after.lost);
  return before.severity != after.severity ||
                 more - less > std::max(is_steady ? 0 : policy::kNoticeable, less / 2)
             ? Change::Changed
             : Change::Same;
}

// By rank, and otherwise the busiest with the busiest.
std::vector<Comparison::Processes> pair_processes(const Report& before, const Report& after) {
  std::map<std::string, std::array<std::vector<const ProcessSummary*>, 2>> by_rank;
  for (const ProcessSummary& process : before.processes) by_rank[process.info.rank()][0].push_back(&process);
  for (const ProcessSummary& process : after.processes) by_rank[process.info.rank()][1].push_back(&process);
  std::vector<Comparison::Processes> pairs;
  for (auto& [rank, sides] : by_rank) {
    const size_t count = std::max(sides[0].size(), sides[1].size());
    for (auto& side : sides) {
      std::ranges::stable_sort(side, std::greater(), &ProcessSummary::launches);
      side.resize(count);
    }
    for (size_t index = 0; index < count; ++index) pairs.push_back({sides[0][index], sides[1][index]});
  }
  return pairs;
}

// Of runs that followed one another, the one with the median step stands for all.
std::vector<const Finding*> findings_to_pair(const Report& report) {
  std::set<const ProcessSummary*> left_out;
  for (auto& [rank, runs] : main_runs(report)) {
    const auto start_of = [](const ProcessSummary* run) { return run->info.time_of_day(run->first_at); };
    std::ranges::sort(runs, {}, start_of);
    const auto overlaps = [&](const ProcessSummary* one, const ProcessSummary* next) {
      return one->info.time_of_day(one->last_at) > start_of(next);
    };
    if (std::ranges::adjacent_find(runs, overlaps) != runs.end()) continue;
    std::ranges::stable_sort(runs, {}, [](const ProcessSummary* run) {
      return run->steps ? run->steps->mean() : run->time.total();
    });
    runs.erase(runs.begin() + std::ssize(runs) / 2);
    left_out.insert(runs.begin(), runs.end());
  }
  std::vector<const Finding*> findings;
  for (const Finding& finding : report.findings) {
    if (!left_out.contains(&report.processes[finding.process])) findings.push_back(&finding);
  }
  return findings;
}

// A stall that comes more often may pass for the usual step, or for idle time. So the steps must show that
// its time has gone, if it was enough to show.
bool is_time_left(const Finding& finding, const Report& before, const Report& after) {
  const ProcessSummary& process = before.processes[finding.process];
  const std::map<std::string, Runs> runs = main_runs(after);
  const auto same = runs.find(process.info.rank());
  if (!finding.after_warmup || !process.steps || same == runs.end() || !same->second.front()->steps ||
      ratio(finding.lost, process.steps->span) < policy::kLargeShare)
    return false;
  const Category category = traits_of(finding.leading_cause()).category;
  const auto times_of = [category](const StepSummary& steps) {
    const auto count = static_cast<Nanos>(std::max<uint64_t>(steps.timed, 1));
    const Nanos idle = category == Category::Blocked || category == Category::Input ? steps.idle : 0;
    return std::pair((steps.budget[static_cast<size_t>(category)] + idle) / count, steps.span / count);
  };
  const auto [own_before, all_before] = times_of(*process.steps);
  const auto [own_after, all_after] = times_of(*same->second.front()->steps);
  const Nanos lost = finding.lost / static_cast<Nanos>(std::max<uint64_t>(process.steps->timed, 1));
  return !policy::is_most(std::max(own_before - own_after, all_before - all_after),
                          std::min(lost, own_before));
}

// A finding on the same line that has grown by much of what this one lost: the cause has only been renamed.
const Finding* heir_of(const Finding& gone, const std::vector<const Finding*>& after,
                       const std::vector<Comparison::Findings>& pairs, bool time_is_left) {
  const auto is_bottleneck = [](const Finding& one) {
    return std::holds_alternative<Bottleneck>(one.detail);
  };
  for (const Finding* other : after) {
    if (is_bottleneck(gone) || is_bottleneck(*other)) {
      if (is_bottleneck(gone) && is_bottleneck(*other) && time_is_left) return other;
      continue;
    }
    if (!same_line(gone, *other) || gone.after_warmup != other->after_warmup) continue;
    const auto pair = std::ranges::find(pairs, other, &Comparison::Findings::after);
    if (2 * (other->lost - (pair != pairs.end() ? pair->before->lost : 0)) > gone.lost) return other;
  }
  return nullptr;
}

// By how much the findings at start-up that came or went have changed it.
Nanos startup_explained(const std::vector<Comparison::Findings>& pairs) {
  const auto cost = [](const Finding* one) { return one != nullptr && !one->after_warmup ? one->lost : 0; };
  Nanos explained = 0;
  for (const auto& [change, before, after] : pairs) {
    const Finding& either = change == Change::New ? *after : *before;
    if ((change == Change::Gone || change == Change::New) && either.severity != Severity::Info)
      explained += cost(after) - cost(before);
  }
  return explained;
}

std::vector<Comparison::Findings> pair_findings(const Report& before, const Report& after) {
  struct Candidate {
    int likeness;
    const Finding* before;
    const Finding* after;
  };
  std::vector<Candidate> candidates;
  const std::vector<const Finding*> earlier = findings_to_pair(before);
  const std::vector<const Finding*> later = findings_to_pair(after);
  for (const Finding* one : earlier) {
    for (const Finding* other : later) {
      const int score = likeness(*one, *other);
      if (score > 0 &&
          before.processes[one->process].info.rank() == after.processes[other->process].info.rank())
        candidates.push_back({score, one, other});
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::likeness);
  std::vector<Comparison::Findings> pairs;
  std::set<const Finding*> taken;
  for (const auto& [score, one, other] : candidates) {
    if (taken.contains(one) || taken.contains(other)) continue;
    taken.insert({one, other});
    const Change change = change_of(*one, *other);
    pairs.push_back(
        {change == Change::Gone && is_time_left(*one, before, after) ? Change::Changed : change, one, other});
  }
  for (const Finding* one : earlier) {
    if (taken.contains(one)) continue;
    const bool time_is_left = is_time_left(*one, before, after);
    const Finding* heir = heir_of(*one, later, pairs, time_is_left);
    pairs.push_back({heir != nullptr || time_is_left ? Change::Changed : Change::Gone, one,
                     taken.insert(heir).second ? heir : nullptr});
  }
  for (const Finding* other : later) {
    if (!taken.contains(other)) pairs.push_back({Change::New, nullptr, other});
  }
  std::ranges::stable_sort(pairs, {}, [](const Comparison::Findings& pair) {
    return std::pair(pair.change, -(pair.before != nullptr ? pair.before : pair.after)->lost);
  });
  return pairs;
}

std::map<std::string, std::string> environment_of(const ProcessInfo& info) {
  std::map<std::string, std::string> facts = info.facts;
  // These say what the program or the tracer did, and nothing of where it ran.
  static const std::set<std::string> kOwnFacts = {"compiler",      "early-events", "early-start",
                                                  "identity",      "linking-ns",   "python-gc",
                                                  "start-watched", "thread-dumps"};
  std::erase_if(facts, [](const auto& fact) {
    return fact.first.starts_with("context.") || fact.first.starts_with("primary-context.") ||
           kOwnFacts.contains(fact.first);
  });
  facts.erase("CUDA_CACHE_PATH");  // "jit-cache" says the same.
  facts["level"] = info.level;
  for (const Device& device : info.devices) facts["gpus"] += (device.ordinal == 0 ? "" : ", ") + device.name;
  return facts;
}

}  // namespace

Comparison compare(const Report& before, const Report& after) {
  // Seeing nothing cures nothing.
  if (before.processes.empty() || after.processes.empty()) return {.verdict = verdict_on(before, after, 0)};
  Comparison comparison{pair_findings(before, after), pair_processes(before, after)};
  comparison.verdict = verdict_on(before, after, startup_explained(comparison.findings));
  for (const auto& [one, other] : comparison.processes) {
    if (one == nullptr || other == nullptr) continue;
    auto left = environment_of(one->info);
    auto right = environment_of(other->info);
    for (const auto& [what, value] : right) left.try_emplace(what);
    for (const auto& [what, value] : left) {
      const bool listed = std::ranges::find(comparison.environment, what, &Comparison::Difference::what) !=
                          comparison.environment.end();
      if (value != right[what] && !listed) comparison.environment.push_back({what, value, right[what]});
    }
  }
  return comparison;
}

}  // namespace coldtrace
