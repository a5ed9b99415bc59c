#include "collector/analysis/job/comparison.h"

#include <algorithm>

#include "collector/analysis/policy.h"
#include "collector/events/base_name.h"

namespace coldtrace {
namespace {

// Which of two such causes leads can differ from run to run.
Cause family_of(Cause cause) {
  if (cause == Cause::ContextCreate) return Cause::DriverInit;
  return cause == Cause::FunctionLoad || cause == Cause::DeviceRuntime ? Cause::ModuleLoad : cause;
}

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
  if (!same_subject) return 0;
  const auto points = [](bool holds, int worth) { return holds ? worth : 0; };
  return 1 + points(same_family, 16) + points(before.after_warmup == after.after_warmup, 8) +
         points(same_kernel, 4) + points(before.severity == after.severity, 4) +
         points(same_function(before, after), 2) + points(same_line(before, after), 1);
}

Change change_of(const Finding& before, const Finding& after) {
  const Cause family = family_of(before.leading_cause());
  if (10 * time_of_family(after, family) < time_of_family(before, family) &&
      time_of_family(after, family) < kMillisecond)
    return 2 * (before.lost - after.lost) > time_of_family(before, family) ? Change::Gone : Change::Changed;
  if (std::holds_alternative<FirstCall>(before.detail)) {
    const bool elsewhere = before.site && after.site && !same_line(before, after) &&
                           (before.api != after.api || !same_function(before, after));
    if (elsewhere || before.after_warmup != after.after_warmup || before.phase != after.phase)
      return Change::Moved;
  }
  const auto [less, more] = std::minmax(before.lost, after.lost);
  return before.severity != after.severity || more - less > std::max(policy::kNoticeable, less / 2)
             ? Change::Changed
             : Change::Same;
}

// By rank, and otherwise the busiest with the busiest.
std::vector<Comparison::Processes> pair_processes(const Report& before, const Report& after) {
  std::map<std::string, std::array<std::vector<const ProcessSummary*>, 2>> by_rank;
  for (const ProcessSummary& process : before.processes)
    by_rank[process.info.fact("RANK")][0].push_back(&process);
  for (const ProcessSummary& process : after.processes)
    by_rank[process.info.fact("RANK")][1].push_back(&process);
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

// A finding on the same line that has grown by much of what this one lost: the cause has only been renamed.
const Finding* heir_of(const Finding& gone, const Report& after,
                       const std::vector<Comparison::Findings>& pairs) {
  for (const Finding& other : after.findings) {
    if (!same_line(gone, other) || gone.after_warmup != other.after_warmup) continue;
    const auto pair = std::ranges::find(pairs, &other, &Comparison::Findings::after);
    if (2 * (other.lost - (pair != pairs.end() ? pair->before->lost : 0)) > gone.lost) return &other;
  }
  return nullptr;
}

std::vector<Comparison::Findings> pair_findings(const Report& before, const Report& after) {
  struct Candidate {
    int likeness;
    const Finding* before;
    const Finding* after;
  };
  std::vector<Candidate> candidates;
  for (const Finding& one : before.findings) {
    for (const Finding& other : after.findings) {
      const int score = likeness(one, other);
      if (score > 0 &&
          before.processes[one.process].info.fact("RANK") == after.processes[other.process].info.fact("RANK"))
        candidates.push_back({score, &one, &other});
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::likeness);
  std::vector<Comparison::Findings> pairs;
  std::set<const Finding*> taken;
  for (const auto& [score, one, other] : candidates) {
    if (taken.contains(one) || taken.contains(other)) continue;
    taken.insert({one, other});
    pairs.push_back({change_of(*one, *other), one, other});
  }
  for (const Finding& one : before.findings) {
    if (taken.contains(&one)) continue;
    const Finding* heir = heir_of(one, after, pairs);
    pairs.push_back({heir != nullptr ? Change::Changed : Change::Gone, &one, heir});
    taken.insert(heir);
  }
  for (const Finding& other : after.findings) {
    if (!taken.contains(&other)) pairs.push_back({Change::New, nullptr, &other});
  }
  std::ranges::stable_sort(pairs, {}, [](const Comparison::Findings& pair) {
    return std::pair(pair.change, -(pair.before != nullptr ? pair.before : pair.after)->lost);
  });
  return pairs;
}

std::map<std::string, std::string> surroundings_of(const ProcessInfo& info) {
  std::map<std::string, std::string> facts = info.facts;
  std::erase_if(facts, [](const auto& fact) {
    return fact.first.starts_with("context.") || fact.first == "compiler" || fact.first == "python-gc";
  });
  facts.erase("CUDA_CACHE_PATH");  // "jit-cache" says the same.
  facts["level"] = info.level;
  for (const Device& device : info.devices) facts["gpus"] += (device.ordinal == 0 ? "" : ", ") + device.name;
  return facts;
}

}  // namespace

Comparison compare(const Report& before, const Report& after) {
  if (before.processes.empty() || after.processes.empty()) return {};  // Seeing nothing cures nothing.
  Comparison comparison{pair_findings(before, after), pair_processes(before, after)};
  for (const auto& [one, other] : comparison.processes) {
    if (one == nullptr || other == nullptr) continue;
    auto left = surroundings_of(one->info);
    auto right = surroundings_of(other->info);
    for (const auto& [what, value] : right) left.try_emplace(what);
    for (const auto& [what, value] : left) {
      const bool listed = std::ranges::find(comparison.surroundings, what, &Comparison::Difference::what) !=
                          comparison.surroundings.end();
      if (value != right[what] && !listed) comparison.surroundings.push_back({what, value, right[what]});
    }
  }
  return comparison;
}

}  // namespace coldtrace
