#include "collector/analysis/budget/usual_cost.h"

namespace coldtrace {
namespace {

using Occurrences = std::vector<const Segment*>;

Nanos input_time(const Segment& segment) {
  return segment.pause == Pause::Input ? segment.asleep() + segment.time_of(Cause::ChildProcess) : 0;
}

bool is_input(const Segment& segment, const Segment::Share& share) {
  return segment.pause == Pause::Input &&
         (share.cause == Cause::HostBlocked || share.cause == Cause::ChildProcess);
}

// How many steps had the chance of such a segment. Each request of a threaded server may take many. And work
// that is as slow whenever it has the same arguments was more work.
size_t chances_of(const Occurrences& there, size_t units) {
  const bool is_own_kind =
      (there.front()->pause == Pause::NewThread && there.size() >= policy::kSteadySteps) ||
      (there.front()->new_arguments && there.size() > 1);
  return is_own_kind ? there.size() : units;
}

// With 0 for each step that has none.
std::vector<Nanos> times_of(const Occurrences& there, size_t chances, auto time_of) {
  std::vector<Nanos> times(chances - there.size());
  for (const Segment* segment : there) times.push_back(time_of(*segment));
  return times;
}

}  // namespace

UsualCost::UsualCost(std::span<const Unit> units) {
  std::unordered_map<Key, std::pair<const Unit*, Occurrences>> longest;  // in each unit
  std::vector<Nanos> inputs;
  for (const Unit& unit : units) {
    Nanos input = 0;
    for (const Segment& segment : unit.segments) {
      input = std::max(input, input_time(segment));
      auto& [latest, there] = longest[segment.position];
      if (std::exchange(latest, &unit) != &unit) there.push_back(&segment);
      if (segment.time() > there.back()->time()) there.back() = &segment;
    }
    if (input > 0) inputs.push_back(input);
  }
  if (inputs.size() >= policy::kSteadySteps &&
      static_cast<double>(inputs.size()) >= policy::kRecurringInput * static_cast<double>(units.size())) {
    // Workers that fall behind together make waits of very different lengths, so the longer half sets the
    // range.
    const Nanos median = lower_median(inputs);
    std::erase_if(inputs, [median](Nanos time) { return time < median; });
    input_ = UsualRange::of(std::move(inputs));
  }
  for (const auto& [key, entry] : longest) {
    const Occurrences& there = entry.second;
    const size_t chances = chances_of(there, units.size());
    if (!policy::is_most(there.size(), chances)) continue;
    Position& position = positions_[key];
    position.range =
        UsualRange::of(times_of(there, chances, [this](const Segment& one) { return own_time(one); }));
    std::map<Cause, size_t> counts;
    for (const Segment* segment : there) {
      for (const Segment::Share& share : segment->shares) ++counts[share.cause];
    }
    for (const auto& [cause, count] : counts) {
      if (policy::is_most(count, chances))
        position.causes[cause] = UsualRange::of(
            times_of(there, chances, [cause](const Segment& one) { return one.time_of(cause); }));
    }
    // Which of these a sleep gets depends on the evidence that it happened to have.
    if (policy::is_most(counts[Cause::HostBlocked] + counts[Cause::Unknown], chances))
      position.causes[Cause::HostBlocked] = position.causes[Cause::Unknown] =
          UsualRange::of(times_of(there, chances, [](const Segment& one) {
            return one.time_of(Cause::HostBlocked) + one.time_of(Cause::Unknown);
          }));
  }
}

Nanos UsualCost::own_time(const Segment& segment) const {
  return segment.time() - segment.interrupted() - (input_ ? input_time(segment) : 0);
}

void UsualCost::split(Segment& segment) const {
  static const Position nothing;
  const auto found = positions_.find(segment.position);
  const Position& usual = found != positions_.end() ? found->second : nothing;
  const Nanos time = own_time(segment);
  Nanos left = time > usual.range.limit ? time - usual.range.median : 0;
  const auto work = usual.causes.find(Cause::HostBusy);
  segment.is_usual_work =
      work != usual.causes.end() && policy::is_most(work->second.median, std::max(time, usual.range.median));
  Nanos asleep = 0;  // in the shares so far, which have one usual time between them
  for (Segment::Share& share : segment.shares) {
    if (is_stall_by_nature(share.cause)) {
      share.excess = share.time;
      continue;
    }
    if (segment.starts_thread && time <= usual.range.limit + policy::kNewThreadGrain) continue;
    if (input_ && is_input(segment, share)) {
      share.excess = share.time > input_->limit ? share.time - input_->median : 0;
      continue;
    }
    const auto own = usual.causes.find(share.cause);
    const UsualRange range = own != usual.causes.end() ? own->second : UsualRange();
    const bool is_asleep = share.cause == Cause::HostBlocked || share.cause == Cause::Unknown;
    share.above_median =
        std::max<Nanos>(share.time - std::max<Nanos>(range.median - (is_asleep ? asleep : 0), 0), 0);
    asleep += is_asleep ? share.time : 0;
    // A definite cause that the position usually lacks is excess, however much its time varies anyway. So is
    // a sleep far beyond the position's usual wait.
    const bool is_foreign =
        !traits_of(share.cause).has(CauseTraits::kVague) && share.time >= policy::kMinSegment &&
        (own == usual.causes.end() ||
         (share.time > range.limit && (segment.pause == Pause::Sleep || segment.pause == Pause::Held)));
    share.excess = is_foreign ? share.above_median : std::min(share.above_median, left);
    left -= std::min(share.excess, left);
  }
}

void keep_usual_waits_from_gil(std::span<Unit> units) {
  std::unordered_map<Key, std::vector<Segment*>> contended;
  for (Unit& unit : units) {
    for (Segment& segment : unit.segments) {
      if (!segment.is_drained && segment.time_of(Cause::PythonGil) > 0)
        contended[segment.position].push_back(&segment);
    }
  }
  if (contended.empty()) return;
  std::unordered_map<Key, std::vector<Nanos>> waits;
  for (const Unit& unit : units) {
    for (const Segment& segment : unit.segments) {
      if (contended.contains(segment.position) && segment.time_of(Cause::PythonGil) == 0)
        waits[segment.position].push_back(segment.time_of(Cause::HostBlocked));
    }
  }
  for (auto& [position, times] : waits) {
    if (times.size() < policy::kMinSamples ||
        !policy::is_most(times.size() + contended[position].size(), units.size()))
      continue;
    const UsualRange usual = UsualRange::of(std::move(times));
    for (Segment* segment : contended[position]) {
      Segment::Share& gil = *std::ranges::find(segment->shares, Cause::PythonGil, &Segment::Share::cause);
      const Nanos asleep = segment->time_of(Cause::HostBlocked);
      const bool is_usual = usual.median > 0 && !gil.measured && asleep + gil.time <= usual.limit;
      const Nanos moved = is_usual ? gil.time : std::clamp<Nanos>(usual.median - asleep, 0, gil.time);
      gil.time -= moved;
      segment->shares.push_back({{Cause::HostBlocked, moved, true}});
      std::erase_if(segment->shares, [](const Segment::Share& share) { return share.time == 0; });
    }
  }
}

void split_outside_loops(Unit& stretch) {
  std::unordered_map<Key, std::vector<Nanos>> times;
  for (const Segment& segment : stretch.segments) times[segment.position].push_back(segment.time());
  std::unordered_map<Key, UsualRange> ranges;
  for (auto& [position, there] : times) {
    if (there.size() > policy::kMinSamples) ranges[position] = UsualRange::of(std::move(there));
  }
  for (Segment& segment : stretch.segments) {
    const auto range = ranges.find(segment.position);
    const bool is_outlier =
        range != ranges.end() && segment.time() > policy::kFarAboveUsual * range->second.limit;
    // A launch takes microseconds, and nothing sleeps on purpose between a launch and the wait for it.
    const bool is_odd = segment.place.is_gap ? segment.pause == Pause::Sleep
                                             : segment.kind == CallKind::Launch && !segment.on_device;
    for (Segment::Share& share : segment.shares) {
      const bool by_nature = occurs_anywhere(share.cause) || share.cause == Cause::OtherThread ||
                             share.cause == Cause::QueueFull;
      share.excess = is_outlier || is_odd || by_nature ? share.time : 0;
    }
  }
}

}  // namespace coldtrace
