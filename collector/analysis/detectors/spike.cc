#include "collector/analysis/detectors/spike.h"

#include <cmath>

#include "collector/analysis/detectors/periodic_series.h"
#include "collector/analysis/detectors/spike_finding.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

// Stalls with one cause and, where samples show it, one line.
struct TroubleKey {
  Cause cause = Cause::Unknown;
  Key line = 0;
  bool is_read_back = false;
  bool is_note = false;

  auto operator<=>(const TroubleKey&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};
using Troubles = std::map<TroubleKey, std::vector<Stall>>;

// A kernel that runs long for no known reason may have had more to do.
bool is_only_a_note(const Stall& stall) {
  return stall.cause == Cause::Tracer || stall.cause == Cause::QueueFull ||
         (stall.cause == Cause::DeviceSlow && stall.evidence.ran_long);
}

TroubleKey key_of(const Stall& stall, const Definitions& definitions) {
  if (stall.read_back) return {Cause::HostBusy, 0, true};
  TroubleKey key{.cause = stall.cause, .is_note = is_only_a_note(stall)};
  if (stall.cause != Cause::HostBlocked && stall.cause != Cause::ChildProcess) return key;
  if (const std::optional<Site> site = definitions.site(stall.evidence.where))
    key.line = make_key(std::hash<std::string>()(site->file), site->line, site->offset);
  return key;
}

Nanos total_loss(const std::vector<Stall>& stalls) {
  Nanos lost = 0;
  for (const Stall& stall : stalls) lost += stall.lost();
  return lost;
}

Nanos typical_loss(const std::vector<Stall>& stalls) {
  std::vector<Nanos> losses(stalls.size());
  std::ranges::transform(stalls, losses.begin(), &Stall::lost);
  return lower_median(std::move(losses));
}

// For a stall that is taken to be like others, whose samples show their cause.
void infer_cause(Stall& stall, Cause cause) {
  for (CauseShare& share : stall.causes) {
    if (share.cause == stall.cause && stall.cause != cause) share = {cause, share.time, false};
  }
  stall.cause = cause;
}

// Not every stall is sampled. One that is not joins the sampled ones that it is most like, and takes their
// cause.
void adopt_unsampled(Troubles& troubles) {
  struct Sampled {
    Cause cause;
    std::vector<Stall>* stalls;
    Nanos typical;
    std::set<Key> positions;
    std::set<Nanos> step_ends;
  };
  std::vector<Sampled> sampled;
  for (auto& [key, stalls] : troubles) {
    if (stalls.empty() || (key.line == 0 && key.cause != Cause::PythonGil)) continue;
    sampled.push_back({key.cause, &stalls, typical_loss(stalls)});
    for (const Stall& stall : stalls) {
      sampled.back().positions.insert(stall.position);
      sampled.back().step_ends.insert(stall.unit.end);
    }
  }
  for (const Cause cause : {Cause::HostBlocked, Cause::ChildProcess, Cause::Unknown}) {
    const auto unsampled = troubles.find({cause});
    if (unsampled == troubles.end() || sampled.empty()) continue;
    std::erase_if(unsampled->second, [&](Stall& stall) {
      // 1 is the most that they may differ by: a factor of two at the same position, and less elsewhere.
      const auto distance = [&](const Sampled& one) {
        // Producers that have just caught up are late once more in the next step.
        if (one.positions.contains(stall.position) && one.step_ends.contains(stall.unit.start) &&
            stall.lost() < one.typical)
          return 0.0;
        if (one.cause == Cause::PythonGil && stall.lost() >= policy::kSamplingInterval) return HUGE_VAL;
        const bool same_place = one.positions.contains(stall.position) || occurs_anywhere(one.cause);
        return same_place || cause != Cause::Unknown ? std::abs(std::log2(ratio(stall.lost(), one.typical))) /
                                                           (same_place ? 1 : policy::kRegularShare)
                                                     : HUGE_VAL;
      };
      const Sampled& nearest = *std::ranges::min_element(sampled, {}, distance);
      if (distance(nearest) > 1 || !stall.place.is_gap) return false;
      infer_cause(stall, nearest.cause);
      nearest.stalls->push_back(stall);
      return true;
    });
  }
}

// A sample that was taken just as the thread woke shows the line after the wait. So stalls that are just like
// others are the same trouble if they are few, or if their samples do not show a wait.
void join_stray_samples(Troubles& troubles) {
  for (auto& [key, few] : troubles) {
    if (key.line == 0 || few.empty()) continue;
    for (auto& [other_key, many] : troubles) {
      if (other_key.line == 0 || many.empty()) continue;
      const bool is_stray =
          (few.front().evidence.wait <= Wait::Unknown && many.front().evidence.wait > Wait::Unknown) ||
          (other_key.cause == key.cause && many.size() >= policy::kMinRepeats * few.size() &&
           std::ranges::find(many, few.front().position, &Stall::position) != many.end());
      if (!is_stray || std::abs(ratio(typical_loss(few), typical_loss(many)) - 1) > policy::kMinCauseShare)
        continue;
      for (Stall& stall : few) {
        infer_cause(stall, other_key.cause);
        stall.evidence = {};
      }
      std::ranges::move(std::exchange(few, {}), std::back_inserter(many));
      break;
    }
  }
}

// A cache that has been emptied is refilled in that step and the next, and the many small calls of that show
// mostly as the host's work around them.
void join_refills(Troubles& troubles) {
  const auto allocations = troubles.find({Cause::Allocation});
  if (allocations == troubles.end()) return;
  IntervalSet refilling;
  Nanos worst = 0;
  for (const Stall& stall : allocations->second) {
    worst = std::max(worst, stall.lost());
    if (stall.freed_at) refilling.add({{stall.unit.start, stall.unit.end + 1}});
  }
  for (const TroubleKey& key :
       {TroubleKey{Cause::HostBusy}, {Cause::PageFaults}, {.cause = Cause::Tracer, .is_note = true}}) {
    const auto beside = troubles.find(key);
    if (beside == troubles.end()) continue;
    std::erase_if(beside->second, [&](Stall& stall) {
      if (stall.lost() > worst || refilling.covered(stall.unit) == 0) return false;
      stall.evidence = {};
      allocations->second.push_back(stall);
      return true;
    });
  }
}

// An allocator that has freed its cache to retry refills it in the steps that follow.
void join_retries(Troubles& troubles) {
  const auto failed = troubles.find({Cause::OutOfMemory});
  const auto others = troubles.find({Cause::Allocation});
  if (failed == troubles.end() || others == troubles.end()) return;
  const Nanos since = failed->second.front().interval.start;
  std::erase_if(others->second, [&](const Stall& stall) {
    if (stall.interval.start > since) failed->second.push_back(stall);
    return stall.interval.start > since;
  });
}

// A thread that holds the GIL also holds up the threads that the loop waits for, and competes for its CPU.
// Samples show the GIL in only some of the steps that it slows.
void join_gil_contention(Troubles& troubles) {
  const auto gil = troubles.find({Cause::PythonGil});
  if (gil == troubles.end()) return;
  IntervalSet contended;
  IntervalSet between_samples;
  for (const Stall& stall : gil->second) {
    // Most of a long step may have gone to something else.
    const Nanos reach = stall.lost() + 2 * stall.typical;
    contended.add({{std::max(stall.unit.start - stall.typical, stall.interval.start - reach),
                    std::min(stall.unit.end + stall.typical, stall.interval.end + reach)}});
    between_samples.add(
        {{stall.unit.start - policy::kSamplingInterval, stall.unit.end + policy::kSamplingInterval}});
  }
  const Nanos typical = typical_loss(gil->second);
  for (auto& [key, stalls] : troubles) {
    if (key.cause == Cause::PythonGil || key.is_read_back) continue;
    std::erase_if(stalls, [&](const Stall& stall) {
      const bool by_own_thread = stall.cause == Cause::Preempted && stall.evidence.preemptor &&
                                 stall.evidence.preemptor->is_own != 0;
      const bool for_a_thread = stall.cause == Cause::HostBlocked &&
                                (stall.evidence.wait <= Wait::Unknown ||
                                 stall.evidence.wait == Wait::Signal || stall.evidence.wait == Wait::Lock);
      const bool is_alike = policy::is_most(stall.lost(), typical) && policy::is_most(typical, stall.lost());
      const bool is_smaller = stall.lost() < typical;
      const bool is_side_effect = stall.cause == Cause::Preempted || for_a_thread ||
                                  (is_smaller && traits_of(stall.cause).has(CauseTraits::kVague));
      // Contention that filled more of it than this would have been sampled.
      const bool is_unsampled_wait = for_a_thread && stall.evidence.wait <= Wait::Unknown && is_smaller &&
                                     stall.lost() < policy::kSamplingInterval;
      const bool is_beside = contended.covered(stall.unit) > 0 &&
                             stall.lost() - contended.covered(stall.unit) < policy::kSamplingInterval;
      const bool joins = (by_own_thread && is_alike) || (is_side_effect && is_beside) ||
                         (is_unsampled_wait && between_samples.covered(stall.unit) > 0);
      if (joins) gil->second.emplace_back(stall).evidence = {};
      return joins;
    });
  }
}

// Against the step itself if its cause is vague, and against the steps' own spread unless its line is known.
bool stands_out(const Stall& stall) {
  const bool is_vague = traits_of(stall.cause).has(CauseTraits::kVague) && !stall.read_back;
  const bool has_line = !is_vague && (stall.evidence.where != 0 || stall.cause == Cause::Allocation);
  return !stall.may_be_device &&
         stall.lost() >= std::max({policy::kNoticeable, is_vague ? stall.typical : 0,
                                   has_line ? 0 : policy::kClearOfNoise * stall.noise});
}

// A sweep frees and allocates between its phases, but never twice alike.
bool is_change_of_phase(const std::vector<Stall>& stalls, const DetectorContext& context) {
  std::set<uint64_t> sizes;
  return stalls.front().cause == Cause::Allocation && context.is_extra_call(stalls.front().place.api) &&
         std::ranges::all_of(stalls, [&](const Stall& stall) {
           return stall.bytes == 0 ? stalls.size() == 1 : sizes.insert(stall.bytes).second;
         });
}

// Each rule holds all the more if the stalls grow longer or more frequent.
bool is_serious(const std::vector<Stall>& stalls, const std::optional<Period>& period,
                const DetectorContext& context) {
  const Nanos lost = total_loss(stalls);
  Nanos lost_lately = 0;
  Nanos worst = 0;
  size_t standing_out = 0;
  for (const Stall& stall : stalls) {
    worst = std::max(worst, stands_out(stall) ? stall.lost() : 0);
    standing_out += stands_out(stall) ? 1 : 0;
    if (stall.interval.end >= context.forgotten_before)
      lost_lately = std::min(lost_lately + stall.lost(), kLatestTime);
  }
  const double share = ratio(lost_lately, context.remembered_length());
  if (worst < policy::kSeriousUnexplained && is_change_of_phase(stalls, context)) return false;
  // Heavier work comes with the step count, and a full queue takes most of the time. A timer is neither.
  if (std::ranges::all_of(stalls, &Stall::may_be_device) &&
      (!period || period->steps || share > policy::kMinCauseShare))
    return false;
  if (period && (lost >= policy::kNoticeable * std::ssize(stalls) || share >= policy::kSeriousPeriodicShare))
    return true;
  const bool is_explained = !traits_of(stalls.front().cause).has(CauseTraits::kUnexplained);
  if (worst >= (is_explained ? policy::kSeriousStall : policy::kSeriousUnexplained)) return true;
  return (standing_out >= policy::kMinRepeats || worst >= policy::kSeriousStall) &&
         share >= (is_explained ? policy::kSeriousShare : policy::kLargeShare);
}

class SpikeFinder {
 public:
  explicit SpikeFinder(const DetectorContext& context) : context_(context) {}

  void add(const TroubleKey& key, std::vector<Stall> stalls) {
    for (Stall& stall : stalls) {
      stall.cause = key.cause;
      // The rest of the step's excess is another finding's.
      if (!policy::is_most(stall.lost(), stall.time - stall.typical))
        stall.time = stall.typical + stall.lost();
    }
    std::ranges::stable_sort(stalls, {}, [](const Stall& stall) { return stall.interval.start; });
    if (key.is_note) return add_notes(key.cause, std::move(stalls));
    if (key.line != 0 || key.is_read_back || traits_of(key.cause).has(CauseTraits::kOneFix))
      return add_as_one(std::move(stalls));
    for (const PeriodicSeries& series : take_periodic_series(stalls))
      add_finding(series.stalls, series.period);
    const auto small = std::ranges::stable_partition(stalls, stands_out);
    noise_.insert(noise_.end(), small.begin(), small.end());
    stalls.erase(small.begin(), small.end());
    if (!stalls.empty()) add_finding(stalls, std::nullopt);
  }

  std::vector<Finding> finish() {
    if (!noise_.empty())
      std::get<Spike>(findings_.emplace_back(spike_finding(noise_, std::nullopt, context_)).detail).is_noise =
          true;
    return std::move(findings_);
  }

 private:
  void add_notes(Cause cause, std::vector<Stall> stalls) {
    // Work that is heavier in every so many steps is the program's plan.
    for (const PeriodicSeries& series :
         cause == Cause::DeviceSlow ? take_periodic_series(stalls) : std::vector<PeriodicSeries>()) {
      if (!series.period.steps) findings_.push_back(spike_finding(series.stalls, series.period, context_));
    }
    if (!stalls.empty()) findings_.push_back(spike_finding(stalls, std::nullopt, context_));
  }

  // One trouble with one fix. It has a period only if that holds most of its time.
  void add_as_one(std::vector<Stall> stalls) {
    std::optional<Period> period;
    std::vector<Stall> rest = stalls;
    for (const PeriodicSeries& series : take_periodic_series(rest)) {
      if (policy::is_most(total_loss(series.stalls), total_loss(stalls))) period = series.period;
    }
    // Any brief wait near a contention for the GIL is put down to it, and would swell the count.
    const Nanos worst = std::ranges::max(stalls, {}, &Stall::lost).lost();
    const auto small = std::ranges::stable_partition(stalls, [worst](const Stall& stall) {
      return stall.lost() >= policy::kNoticeable || worst < policy::kSeriousStall ||
             stall.cause != Cause::PythonGil;
    });
    noise_.insert(noise_.end(), small.begin(), small.end());
    stalls.erase(small.begin(), small.end());
    add_finding(stalls, period);
  }

  void add_finding(const std::vector<Stall>& stalls, std::optional<Period> period) {
    const bool serious = is_serious(stalls, period, context_);
    if (!serious && !period &&
        (traits_of(stalls.front().cause).has(CauseTraits::kUnexplained) ||
         std::ranges::none_of(stalls, stands_out))) {
      noise_.insert(noise_.end(), stalls.begin(), stalls.end());
      return;
    }
    findings_.emplace_back(spike_finding(stalls, period, context_)).severity =
        serious ? Severity::Warning : Severity::Info;
  }

  const DetectorContext& context_;
  std::vector<Finding> findings_;
  std::vector<Stall> noise_;
};

}  // namespace

std::vector<Finding> find_spikes(std::vector<Stall> stalls, const DetectorContext& context) {
  Troubles troubles;
  for (Stall& stall : stalls) troubles[key_of(stall, context.definitions)].push_back(std::move(stall));
  join_gil_contention(troubles);
  join_stray_samples(troubles);
  adopt_unsampled(troubles);
  join_refills(troubles);
  join_retries(troubles);
  SpikeFinder finder(context);
  for (auto& [key, group] : troubles) {
    if (!group.empty()) finder.add(key, std::move(group));
  }
  return finder.finish();
}

}  // namespace coldtrace
