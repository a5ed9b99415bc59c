#include "collector/analysis/timeline/lanes.h"

#include <algorithm>

namespace coldtrace {
namespace {

constexpr size_t kMaxLanes = 256;

bool overlaps(const Call& call, const Lane& lane, const ReorderWindow& later) {
  return call.start < lane.last_end || later.is_in_call(lane.thread, call.end);
}

}  // namespace

// The one that was active last, among those that were not meanwhile.
Lane& Lanes::lane_for_newcomer(const Call& call, const ReorderWindow& later) {
  const auto latest = std::ranges::max_element(
      lanes_, {}, [&](const Lane& lane) { return std::pair(!overlaps(call, lane, later), lane.last_end); });
  if (latest != lanes_.end() && (!overlaps(call, *latest, later) || lanes_.size() == kMaxLanes))
    return *latest;
  return lanes_.emplace_back(Lane{lanes_.size()});
}

// Each launches on a stream of its own and waits for it, and the other is in the middle of that.
bool Lanes::interleaves(const Member& caller) const {
  const auto other = members_.find(caller.lane->thread);
  return other != members_.end() && other->second.has_open_kernels && other->second.waits_for_own &&
         caller.waits_for_own && other->second.stream != caller.stream;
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

Lanes::Turn Lanes::take(const Call& call, const ReorderWindow& later) {
  auto found = members_.find(call.thread);
  const bool is_first = found == members_.end();
  if (is_first) {
    if (!call.submits_work() && call.kind != CallKind::Sync) return {};
    found = members_.emplace(call.thread, Member{&lane_for_newcomer(call, later)}).first;
  }
  Member& member = found->second;
  member.submissions += call.submits_work() ? 1 : 0;
  if (member.lane->thread != call.thread) {
    ++member.turns;
    if (overlaps(call, *member.lane, later) || interleaves(member)) part_on_overlap(member, call.start);
  }
  if (call.runs_kernels()) {
    member.stream = call.stream;
    member.has_open_kernels = true;
  }
  if (call.completes_wait() && std::exchange(member.has_open_kernels, false)) member.waits_for_own = true;
  return {member.lane, is_first};
}

}  // namespace coldtrace
