#include "collector/analysis/units/named_ranges.h"

#include <algorithm>

namespace coldtrace {
namespace {

constexpr size_t kMaxMarkers = 1U << 20;
constexpr size_t kMaxGroups = 1024;

}  // namespace

RangeGroup* NamedRanges::group_of(const Span& range, const Definitions& definitions) {
  if (const auto found = groups_by_name_.find(range.subject); found != groups_by_name_.end())
    return found->second;
  const std::string name = group_name_of(definitions.name(range.subject));
  if (name.empty() || (groups_.size() >= kMaxGroups && !groups_.contains(name))) return nullptr;
  return groups_by_name_[range.subject] = &groups_.try_emplace(name, RangeGroup{name}).first->second;
}

bool NamedRanges::observe(const Span& range, const Definitions& definitions) {
  if (RangeGroup* group = group_of(range, definitions)) {
    ++group->count;
    group->total += range.end - range.start;
    group->overlapping += range.start < group->span.end ? 1 : 0;
    group->span = {std::min(group->span.start, range.start), std::max(group->span.end, range.end)};
  }
  if (step_.matches(range, definitions)) {
    has_steps_ = true;
    if (steps_.size() >= kMaxMarkers) steps_.pop_front();
    const auto start_of = [](const StepMarker& marker) { return marker.interval.start; };
    steps_.insert(std::ranges::upper_bound(steps_, range.start, {}, start_of),
                  {{range.start, range.end}, range.thread});
  }
  return request_.matches(range, definitions);
}

void NamedRanges::forget_steps_before(Nanos time) {
  while (!steps_.empty() && steps_.front().interval.end < time) steps_.pop_front();
}

std::vector<RangeGroup> NamedRanges::groups() const {
  std::vector<RangeGroup> groups;
  groups.reserve(groups_.size());
  for (const auto& [name, group] : groups_) groups.push_back(group);
  std::ranges::stable_sort(groups, std::greater(), &RangeGroup::count);
  return groups;
}

}  // namespace coldtrace
