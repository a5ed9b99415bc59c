#include "collector/analysis/budget/excess.h"

#include "collector/analysis/model/time_by_cause.h"

namespace coldtrace {
namespace {

// Usual cost that falls unevenly on the steps: waits for input, and for work whose device times are unknown.
// So does a thread's start, which is seen in only some.
Nanos uneven_cost(const Unit& unit) {
  Nanos time = unit.displaced;
  for (const Segment& segment : unit.segments) {
    if (segment.new_arguments || segment.starts_thread) {
      time += segment.time() - segment.excess();
    } else if (segment.pause == Pause::Input) {
      time += std::max<Nanos>(segment.asleep() - segment.excess(), 0);
    }
  }
  return time;
}

Nanos interrupted(const Unit& unit) {
  Nanos time = 0;
  for (const Segment& segment : unit.segments) time += segment.interrupted();
  return time;
}

Nanos own_time(const Unit& unit) { return unit.time() - uneven_cost(unit) - interrupted(unit); }

// A loop may take turns between a few kinds of step that are equally long, as when it swaps buffers.
std::set<Key> usual_shapes(std::span<const Unit> units, const UsualRange& usual) {
  std::map<Key, std::vector<Nanos>> times;
  for (const Unit& unit : units) times[unit.work.shapes].push_back(own_time(unit));
  std::set<Key> shapes;
  size_t steps = 0;
  for (const auto& [key, there] : times) {
    if (policy::is_most(there.size(), units.size())) return {key};
    if (there.size() < policy::kSteadySteps ||
        std::abs(lower_median(there) - usual.median) >
            std::min(policy::kSlowStep * usual.spread, scaled(usual.median, policy::kAlike)))
      continue;
    shapes.insert(key);
    steps += there.size();
  }
  return policy::is_nearly_all(steps, units.size()) ? shapes : std::set<Key>();
}

Nanos copying_in(const Unit& unit) { return unit.device_busy[static_cast<size_t>(Category::Copy)]; }

// How much longer the step took, as far as the GPU waited for the host. Only for steps that do the same work.
Nanos measured_excess(const Unit& unit, const UsualStep& usual) {
  return std::min(unit.time() - usual.time.median, unit.host - usual.host.median) - uneven_cost(unit);
}

Nanos noise_of(const UsualStep& usual) {
  return std::max(policy::kMinSegment, policy::kSlowStep * usual.host.spread);
}

bool is_delay(const Segment& segment) {
  return segment.on_device && !segment.evidence.ran_long && segment.time_of(Cause::QueueFull) == 0;
}

// A GPU that is shared all along delays each step somewhere, and that is usual.
Nanos extra_delay(const Unit& unit, const UsualStep& usual) {
  return unit.work.delay > usual.delay.limit ? unit.work.delay - usual.delay.median : 0;
}

std::optional<ReadBack> extra_read_back(const Unit& unit, const UsualStep& usual) {
  if (unit.read_back.copies < usual.read_back.copies + policy::kReadBackCopies ||
      unit.read_back.bytes < usual.read_back.bytes + policy::kReadBackBytes)
    return std::nullopt;
  return ReadBack{unit.read_back.copies - usual.read_back.copies,
                  unit.read_back.bytes - usual.read_back.bytes};
}

// The segments of one unit that one cause leads.
struct Trouble {
  Cause cause = Cause::Unknown;
  TimeByCause host;
  TimeByCause device;
  const Segment* first = nullptr;  // that is large, and has a stack
  const Segment* frees = nullptr;  // the first with a stack, if any has one
  const Segment* worst = nullptr;
  Nanos worst_excess = 0;
  Nanos began = 0;

  Nanos total() const { return host.total() + device.total(); }
  bool is_definite() const { return !traits_of(cause).has(CauseTraits::kVague) && cause != Cause::Tracer; }
  void take_in(const Trouble& consequence) {
    host.add(consequence.host);
    device.add(consequence.device);
  }
};

class StallFinder {
 public:
  StallFinder(const Unit& unit, const UsualStep* usual, const IntervalSet& init)
      : unit_(unit),
        usual_(usual),
        init_(init),
        read_back_(usual != nullptr ? extra_read_back(unit, *usual) : std::nullopt) {}

  std::vector<Stall> find() {
    const Segment* stretched = stretched_segment();
    for (const Segment& segment : unit_.segments) add(segment, &segment == stretched);
    join_consequences();
    const double kept = fit_to_step();
    std::vector<Stall> stalls;
    for (const Trouble& trouble : troubles_) {
      Stall stall = stall_of(trouble, kept);
      const bool must_beat_noise = usual_ != nullptr && !trouble.is_definite() && trouble.device.total() == 0;
      if (stall.lost() >= (must_beat_noise ? noise_of(*usual_) : policy::kMinSegment))
        stalls.push_back(std::move(stall));
    }
    return stalls;
  }

 private:
  // A position whose time varies widely has no excess of its own. But if the step was slow, and that segment
  // was longer by about as much, it is the reason.
  const Segment* stretched_segment() const {
    if (usual_ == nullptr || !usual_->is_like(unit_) || unit_.segments.empty()) return nullptr;
    Nanos unexplained = measured_excess(unit_, *usual_) - init_.covered(unit_.interval);
    for (const Segment& segment : unit_.segments) unexplained -= segment.on_device ? 0 : segment.excess();
    const auto stretch = [](const Segment& one) {
      return one.on_device ? 0 : one.above_median() - one.excess();
    };
    const Segment& most = *std::ranges::max_element(unit_.segments, {}, stretch);
    return unexplained > noise_of(*usual_) && policy::is_most(stretch(most), unexplained) ? &most : nullptr;
  }

  void add(const Segment& segment, bool is_stretched) {
    Nanos left_out = segment.excess() > 0 ? init_.covered(segment.interval) : 0;
    if (is_delay(segment) && usual_ != nullptr) {
      const Nanos counted = std::min(segment.excess(), extra_delay(unit_, *usual_) - delay_so_far_);
      delay_so_far_ += counted;
      left_out = std::max(left_out, segment.excess() - counted);
    }
    // Ranks that share a GPU take turns to be held up on it. Only what makes the step longer is lost.
    if (usual_ != nullptr && segment.interval.end <= unit_.interval.end &&
        (is_delay(segment) || segment.time_of(Cause::PeerWait) > 0) && segment.on_device) {
      const Nanos counted = std::clamp<Nanos>(unit_.time() - usual_->time.median - held_so_far_, 0,
                                              std::max<Nanos>(segment.excess() - left_out, 0));
      held_so_far_ += counted;
      left_out = segment.excess() - counted;
    }
    TimeByCause excess;
    for (const Segment::Share& share : segment.shares) {
      const Nanos time = is_stretched ? std::max(share.excess, share.above_median) : share.excess;
      const Nanos taken = std::min(left_out, time);
      left_out -= taken;
      const bool ran_out = share.cause == Cause::Allocation && unit_.has(Operation::kFailedAllocation);
      excess.add(ran_out ? Cause::OutOfMemory : share.cause, time - taken, share.measured);
    }
    if (excess.total() == 0) return;
    const Cause cause = excess.shares().front().cause;
    // A step that does more, such as one that validates, has gaps of its own. Only a long one is a stall.
    const bool does_more = usual_ != nullptr && !read_back_ &&
                           static_cast<Nanos>(unit_.launches) >
                               usual_->launches + scaled(usual_->launches, policy::kMinCauseShare);
    if (does_more && traits_of(cause).has(CauseTraits::kVague) && excess.total() < usual_->length) return;
    auto same = std::ranges::find_if(troubles_, [&](const Trouble& one) {
      return one.cause == cause && (cause != Cause::HostBlocked || one.worst->pause == segment.pause);
    });
    if (same == troubles_.end()) same = troubles_.insert(same, {cause});
    (segment.on_device ? same->device : same->host).add(excess);
    if (excess.total() > same->worst_excess) {
      if (excess.total() > 2 * policy::kFarAboveUsual * same->worst_excess) {
        same->first = nullptr;
        same->began = segment.interval.start;
      }
      same->worst = &segment;
      same->worst_excess = excess.total();
    }
    if (same->first == nullptr && segment.place.stack != 0) same->first = &segment;
    if (segment.frees_memory && (same->frees == nullptr || same->frees->place.stack == 0))
      same->frees = &segment;
  }

  bool has_usual_launches() const {
    return std::abs(ratio(static_cast<Nanos>(unit_.launches), usual_->launches) - 1) < policy::kAlike;
  }

  bool is_usual_work_on_new_shapes() const {
    return usual_ != nullptr && !usual_->shapes.empty() && !usual_->is_like(unit_) && unit_.has_new_shapes &&
           has_usual_launches();
  }

  // Steps whose shapes vary may take equally long all the same, and then their times still bound the loss.
  double share_that_shows(Nanos found) const {
    if (!has_usual_launches() ||
        ratio(policy::kSlowStep * usual_->time.spread, usual_->time.median) >= policy::kAlike)
      return 1;
    return ratio(std::clamp<Nanos>(unit_.time() - usual_->time.median - uneven_cost(unit_), 0, found), found);
  }

  bool is_consequence(const Trouble& one, const Trouble& leader) const {
    const Pause pause = one.worst->pause;
    // A checkpoint gets memory for its copies, but has no reason to give any back.
    if (read_back_ && !leader.is_definite() && one.cause == Cause::Allocation) return one.frees == nullptr;
    if (read_back_ && !leader.is_definite() && pause == Pause::Held) return one.cause != Cause::ChildProcess;
    // A wait with no sample may be part of the leader, if that is something that blocks a thread.
    const bool is_unsampled = one.cause == Cause::HostBlocked && pause == Pause::Unknown &&
                              (read_back_ || (leader.is_definite() && leader.cause != Cause::PythonGc));
    if (one.worst->evidence.ran_long != leader.worst->evidence.ran_long) return false;
    // A thread that holds the GIL also holds up the threads that this one waits for, and competes for its
    // CPU.
    if (leader.cause == Cause::PythonGil && pause != Pause::Sleep &&
        (one.cause == Cause::HostBlocked || one.cause == Cause::Preempted))
      return true;
    if (!one.is_definite() || is_unsampled) return true;
    // What has a line of its own is no less a trouble for sharing its step with a far larger one.
    const bool stands_alone =
        traits_of(one.cause).has(CauseTraits::kOwnLine) && one.total() >= policy::kSeriousFirstCall;
    return !stands_alone && ratio(one.total(), leader.total()) < policy::kAlike;
  }

  void join_consequences() {
    std::ranges::stable_sort(troubles_, std::greater(), [this](const Trouble& one) {
      return std::pair(read_back_ && !one.is_definite() && one.host.total() > 0, one.total());
    });
    if (troubles_.empty()) return;
    Trouble& leader = troubles_.front();
    std::vector<Trouble> apart;
    for (const Trouble& one : std::span(troubles_).subspan(1))
      is_consequence(one, leader) ? leader.take_in(one) : apart.push_back(one);
    troubles_.resize(1);
    troubles_.insert(troubles_.end(), apart.begin(), apart.end());
  }

  // Holds the host's excess against the step's own. Returns the share of it that really made the step longer,
  // and adds what no long segment shows, such as the cold caches after a sleep.
  double fit_to_step() {
    if (usual_ == nullptr) return 1;
    Nanos found = 0;
    for (const Trouble& trouble : troubles_) found += trouble.host.total();
    const Nanos in_init = init_.covered(unit_.interval);
    const bool is_comparable = usual_->is_like(unit_) && in_init == 0;
    if (!is_comparable && !read_back_ && in_init == 0 && !is_usual_work_on_new_shapes())
      return share_that_shows(found);
    // A definite trouble also delays work on the device, as an allocation does, so the step's own time
    // measures it.
    const bool goes_by_step =
        !troubles_.empty() && troubles_.front().is_definite() && !troubles_.front().worst->on_device;
    Nanos on_device = 0;
    for (const Trouble& trouble : troubles_) on_device += trouble.device.total();
    const Nanos measured = std::max<Nanos>(
        !is_comparable || read_back_
            ? std::min(unit_.host - usual_->host.median, unit_.time() - usual_->time.median) - in_init
        : goes_by_step ? unit_.time() - usual_->time.median - uneven_cost(unit_) - on_device
                       : measured_excess(unit_, *usual_),
        0);
    const double kept = ratio(std::min(measured, found), found);
    const Nanos ours = std::clamp<Nanos>(measured - found, 0, unit_.tracer);
    Nanos rest = std::max<Nanos>(measured - found - ours, 0);
    // What the device's troubles explain of the step is not the host's as well.
    if (is_comparable && on_device > 0 && !read_back_)
      rest = std::clamp<Nanos>(unit_.time() - usual_->time.median - on_device - found - ours, 0, rest);
    if (troubles_.empty() || troubles_.front().worst->on_device ||
        (rest > troubles_.front().total() && troubles_.front().is_definite() && !read_back_ &&
         (troubles_.front().cause != Cause::Allocation || in_init > 0)))
      troubles_.insert(troubles_.begin(), Trouble{});
    Trouble& leader = troubles_.front();
    const bool is_spread_out = leader.cause == Cause::Allocation || leader.cause == Cause::OutOfMemory ||
                               (leader.worst == nullptr && !read_back_ && in_init == 0);
    leader.host.add(Cause::Tracer, ours, true);
    leader.host.add(is_spread_out ? leader.cause : Cause::HostBusy, rest, false);
    // A copy that holds its thread is in the host's time already.
    if (read_back_)
      leader.device.add(Cause::SlowCall,
                        std::min(copying_in(unit_) - usual_->copying,
                                 unit_.time() - usual_->time.median - measured - in_init),
                        !unit_.has(Operation::kUntimed));
    return measured < found ? kept : 1;
  }

  Stall stall_of(const Trouble& trouble, double kept) const {
    TimeByCause lost = trouble.device;
    for (const CauseShare& share : trouble.host.shares())
      lost.add(share.cause, scaled(share.time, kept), share.measured);
    Stall stall{.interval = unit_.interval,
                .place = unit_.place,
                .causes = lost.shares(),
                .cause = trouble.cause,
                .lane = unit_.lane,
                .unit = unit_.interval,
                .pause = unit_.pause,
                .without_device_times = unit_.has(Operation::kUntimed)};
    if (const Segment* worst = trouble.worst) {
      stall.interval = worst->interval;
      // The first brought the rest on, as emptying a cache does the allocations after it.
      const bool goes_by_first =
          trouble.first != nullptr && (trouble.cause == Cause::Allocation || worst->place.stack == 0);
      stall.place = goes_by_first ? trouble.first->place : worst->place;
      if (trouble.frees != nullptr) stall.freed_at = trouble.frees->place;
      stall.position = worst->position;
      stall.kind = worst->kind;
      stall.evidence = worst->evidence;
      if (trouble.cause == Cause::HostBlocked || trouble.cause == Cause::ChildProcess ||
          stall.evidence.major_faults > 0)
        stall.evidence.where = stall.evidence.blocked_in;
      stall.may_be_device = worst->may_be_device && traits_of(trouble.cause).has(CauseTraits::kUnexplained);
      for (const Segment& segment : unit_.segments)
        stall.bytes = stall.bytes != 0 || segment.kind != CallKind::Alloc || segment.place.is_gap ||
                              segment.excess() == 0
                          ? stall.bytes
                          : segment.bytes;
    }
    stall.began = trouble.worst != nullptr ? trouble.began : stall.interval.start;
    if (!trouble.is_definite() && !stall.causes.empty()) stall.cause = stall.causes.front().cause;
    if (read_back_ && &trouble == &troubles_.front() && !trouble.is_definite()) {
      stall.read_back = read_back_;
      if (unit_.read_back_place.stack != 0) stall.place = unit_.read_back_place;
    }
    const bool may_follow_init =
        !trouble.is_definite() || trouble.cause == Cause::Allocation ||
        (trouble.cause == Cause::HostBlocked && trouble.worst->pause == Pause::Unknown);
    stall.init = may_follow_init && !stall.read_back ? init_.covered(unit_.interval) : 0;
    stall.has_new_shapes = is_usual_work_on_new_shapes() && !trouble.is_definite() && !stall.read_back &&
                           trouble.host.total() > 0;
    // A full queue holds up one call, and no step.
    if (usual_ == nullptr || trouble.cause == Cause::QueueFull) {
      stall.time = std::max(stall.interval.length(), stall.lost());
      stall.typical = stall.time - stall.lost();
    } else {
      stall.step = unit_.index;
      stall.previous_step_at = unit_.previous_start;
      stall.typical = usual_->time.median;
      stall.noise = policy::kSlowStep * usual_->time.spread;
      // When the host runs ahead, work that runs long holds up some later step.
      stall.time = std::max(unit_.time(), stall.typical + lost.total());
    }
    return stall;
  }

  const Unit& unit_;
  const UsualStep* usual_;
  const IntervalSet& init_;
  std::optional<ReadBack> read_back_;
  Nanos delay_so_far_ = 0;
  Nanos held_so_far_ = 0;
  std::vector<Trouble> troubles_;  // the leading one first
};

}  // namespace

UsualStep UsualStep::of(std::span<const Unit> units) {
  const auto all = [units](auto value_of) {
    std::vector<Nanos> values;
    values.reserve(units.size());
    for (const Unit& unit : units) values.push_back(static_cast<Nanos>(value_of(unit)));
    return values;
  };
  UsualStep usual{.time = UsualRange::of(all(own_time)),
                  .host = UsualRange::of(all(
                      [](const Unit& unit) { return unit.host - uneven_cost(unit) - interrupted(unit); })),
                  .delay = UsualRange::of(all([](const Unit& unit) { return unit.work.delay; })),
                  .launches = lower_median(all([](const Unit& unit) { return unit.launches; }))};
  usual.length = lower_median(all([](const Unit& unit) { return unit.interval.length(); }));
  usual.copying = lower_median(all(copying_in));
  usual.read_back.copies = lower_median(all([](const Unit& unit) { return unit.read_back.copies; }));
  usual.read_back.bytes = lower_median(all([](const Unit& unit) { return unit.read_back.bytes; }));
  usual.shapes = usual_shapes(units, usual.time);
  return usual;
}

void share_out_refills(std::span<Unit> steps, const UsualStep& usual) {
  const auto excess_of = [&](const Unit& step) {
    return step.time() - uneven_cost(step) - usual.time.median;
  };
  const auto is_quick = [&](const Unit& step) {
    return usual.is_like(step) && policy::is_most(-excess_of(step), usual.time.median);
  };
  for (size_t stalled = 0; stalled + 1 < steps.size(); ++stalled) {
    if (excess_of(steps[stalled]) < policy::kSlowStep * usual.time.spread) continue;
    Nanos saved = 0;
    size_t next = stalled + 1;
    for (; next < steps.size() && is_quick(steps[next]); ++next) saved -= excess_of(steps[next]);
    // Refilling takes a little longer than the quick steps saved, which the stall has caused too.
    if (next < steps.size()) {
      const Nanos refill = std::max<Nanos>(excess_of(steps[next]), 0);
      const Nanos taken = policy::is_most(saved, refill) ? refill : saved;
      steps[next].displaced += taken;
      saved -= taken;
    }
    steps[stalled].displaced += std::min(excess_of(steps[stalled]), saved);
  }
}

bool may_have_stalls(const Unit& unit, const UsualStep& usual) {
  Nanos on_host = 0;
  for (const Segment& segment : unit.segments) {
    if (segment.on_device && segment.excess() > 0 && (!is_delay(segment) || extra_delay(unit, usual) > 0))
      return true;
    on_host += segment.on_device ? 0 : segment.excess();
  }
  if (extra_read_back(unit, usual)) return true;
  if (!usual.is_like(unit)) return on_host >= policy::kMinSegment;
  return on_host > 0 ? unit.time() - usual.time.median >= policy::kMinSegment
                     : measured_excess(unit, usual) >= noise_of(usual);
}

std::vector<Stall> stalls_of(const Unit& unit, const UsualStep* usual, const IntervalSet& init) {
  return StallFinder(unit, usual, init).find();
}

}  // namespace coldtrace
