#include "collector/analysis/timeline/lanes.h"

#include <algorithm>

namespace coldtrace {
namespace {

constexpr size_t kMaxLanes = 256;

}  // namespace

// The one that was active last, unless it still was when the call began.
Lane& Lanes::lane_for_newcomer(Nanos start) {
  const auto latest = std::ranges::max_element(
      lanes_, {}, [start](const Lane& lane) { return std::pair(lane.last_end <= start, lane.last_end); });
  if (latest != lanes_.end() && (latest->last_end <= start || lanes_.size() == kMaxLanes)) return *latest;
  return lanes_.emplace_back(Lane{lanes_.size()});
}

void Lanes::part_on_overlap(Member& caller, Nanos start) {
  Lane& shared = *caller.lane;
  const auto other = members_.find(shared.thread);
  if (other == members_.end() || other->second.lane != &shared) return;
  Member& junior = caller.submissions <= other->second.submissions ? caller : other->second;
  if (static_cast<double>(++junior.overlaps) <= policy::kConcurrentShare * static_cast<double>(junior.turns))
    return;
  const auto unused = std::ranges::find_if(lanes_, [&](const Lane& lane) {
    return lane.last_end + policy::kReorderWindow < start && !members_.contains(lane.thread);
  });
  if (unused == lanes_.end() && lanes_.size() == kMaxLanes) return;
  junior.lane = unused != lanes_.end() ? &*unused : &lanes_.emplace_back(Lane{lanes_.size()});
  junior.turns = junior.overlaps = 0;
  if (&junior != &caller) shared.queue = {};  // The other's work is no reason for this lane to wait.
}

Lanes::Turn Lanes::take(const Call& call) {
  auto found = members_.find(call.thread);
  const bool is_first = found == members_.end();
  if (is_first) {
    if (!call.submits_work() && call.kind != CallKind::Sync) return {};
    found = members_.emplace(call.thread, Member{&lane_for_newcomer(call.start)}).first;
  }
  Member& member = found->second;
  member.submissions += call.submits_work() ? 1 : 0;
  if (member.lane->thread != call.thread) {
    ++member.turns;
    if (call.start < member.lane->last_end) part_on_overlap(member, call.start);
  }
  return {member.lane, is_first};
}

}  // namespace coldtrace
