#include "collector/analysis/detectors/first_call.h"

#include <algorithm>

#include "collector/analysis/detectors/jit_cache.h"
#include "collector/analysis/policy.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxGroups = 4096;
constexpr size_t kMaxListed = 32;
constexpr size_t kMaxWorks = 100'000;

Key line_of(const Site& site) { return make_key(std::hash<std::string>()(site.file), site.line); }

// A compiler's files are in the stack while they are being imported too, though it has nothing to do yet.
bool is_only_imports(const CostBreakdown& cost) {
  return is_python_package(cost.library) && policy::is_nearly_all(cost.library_time, cost.own_time());
}

// The cause that leads stays in front, since the fix goes by it.
void add_consequence(const TimeByCause& lost, CostBreakdown& to) {
  const Cause leading = to.leading_cause();
  for (const CauseShare& share : lost.shares()) {
    const bool would_lead =
        share.cause != Cause::Tracer && to.items.of(share.cause) + share.time >= to.items.of(leading);
    to.items.add(would_lead ? leading : share.cause, share.time,
                 share.measured && (!would_lead || share.cause == leading));
  }
}

// A call that also stalls again and again in steps with no first call is a trouble of its own.
void part_recurring_stalls(std::vector<Stall>& stalls) {
  size_t alone = 0;
  std::set<Place> places;  // Stacks are rationed, so only some of them have one.
  for (const Stall& stall : stalls) {
    if (stall.init != 0 || stall.cause != Cause::Allocation) continue;
    ++alone;
    if (stall.place.stack != 0) places.insert(stall.place);
  }
  for (Stall& stall : stalls) {
    if (stall.cause == Cause::Allocation && alone >= policy::kMinRepeats &&
        (places.contains(stall.place) || places.contains(stall.freed_at.value_or(Place()))))
      stall.init = 0;
  }
}

// True if the steps of these first calls are slow again and again, for more than the calls themselves.
bool brings_host_work(const std::vector<Interval>& moments, const std::vector<Stall>& stalls) {
  IntervalSet slow_steps;
  for (const Stall& stall : stalls) {
    if (stall.init > 0 && stall.lost() > stall.init) slow_steps.add({stall.unit});
  }
  return moments.size() >= policy::kSteadySteps &&
         policy::is_most(
             std::ranges::count_if(moments, [&](Interval one) { return slow_steps.covered(one) > 0; }),
             moments.size());
}

// A framework may finish its work for a new shape in the step after. Marks those stalls, if that is its
// habit.
void extend_to_next_steps(IntervalSet& steps, std::vector<Stall>& stalls) {
  std::map<Nanos, Nanos> inits;  // by the end of their step
  for (const Stall& stall : stalls) {
    if (stall.init > 0 && steps.covered(stall.unit) > 0) inits[stall.unit.end] = stall.init;
  }
  std::vector<Stall*> next;
  std::set<Nanos> starts;
  for (Stall& stall : stalls) {
    const bool is_host_work =
        traits_of(stall.cause).has(CauseTraits::kVague) || stall.cause == Cause::Allocation;
    if (stall.init != 0 || !is_host_work || !inits.contains(stall.unit.start)) continue;
    next.push_back(&stall);
    starts.insert(stall.unit.start);
  }
  if (!policy::is_most(starts.size(), inits.size())) return;
  for (Stall* stall : next) {
    stall->init = inits[stall->unit.start];
    steps.add({stall->unit});
  }
}

// Takes the stalls that are the host's extra work in those steps. Unless `takes_all`, only those of a like
// size.
// Returns the stack of one of them, if any has one.
StackId take_host_work(std::vector<Stall>& stalls, const IntervalSet& steps, bool takes_all,
                       CostBreakdown& to) {
  StackId place = 0;
  std::erase_if(stalls, [&](const Stall& stall) {
    if (stall.init == 0 || steps.covered(takes_all ? stall.unit : stall.interval) == 0 ||
        (!takes_all && stall.lost() >= policy::kFarAboveUsual * stall.init))
      return false;
    TimeByCause lost;
    for (const CauseShare& share : stall.causes)
      lost.add(
          share.cause == Cause::Tracer || share.cause == Cause::Allocation ? share.cause : Cause::HostBusy,
          share.time, share.measured);
    add_consequence(lost, to);
    if (place == 0) place = stall.evidence.where != 0 ? stall.evidence.where : stall.place.stack;
    return true;
  });
  return place;
}

// Imports and the like, which every program has and which are not the GPU's role.
bool is_plain_start_up(const CostBreakdown& cost) {
  return cost.owner.empty() && !cost.in_operator && cost.leading_cause() == Cause::LibraryInit &&
         cost.items.of(Cause::DriverInit) == 0;
}

}  // namespace

void FirstCalls::set_info(const ProcessInfo& info) {
  info_ = info;
  contexts_ = std::max<uint64_t>(info.devices_with_context().size(), 1);
}

FirstCalls::GroupKey FirstCalls::key_of(const CostBreakdown& cost, bool after_warmup) const {
  const Cause cause = cost.leading_cause();
  const std::string owner(cost.owner);
  // A framework starts CUDA in calls of its own choosing, which need no finding each.
  const Site* site = definitions_.find_site(cost.site_stack);
  const bool starts =
      cost.items.of(Cause::DriverInit) > 0 || cause == Cause::ContextCreate ||
      (cause == Cause::ModuleLoad && !after_warmup && info_.fact("module-loading") == "eager");
  if (starts && site != nullptr && !site->via.empty()) return {after_warmup, Cause::DriverInit, "", 0};
  if (cause == Cause::HostCompile || cause == Cause::Autotune) {
    // At start-up, one finding for a compiler is enough. Later, each line has a fix of its own.
    const bool by_line = after_warmup && site != nullptr && groups_.size() < kMaxGroups;
    return {after_warmup, cause, owner, by_line ? line_of(*site) : 0};
  }
  const bool loads = cause == Cause::ModuleLoad || cause == Cause::FunctionLoad;
  // A library that makes a plan for each size loads, compiles and computes in varying parts.
  if (!owner.empty() && (loads || cause == Cause::LibraryInit || (after_warmup && cause == Cause::PtxJit)))
    return {after_warmup, Cause::LibraryInit, owner, 0};
  if (loads || cause == Cause::PtxJit)
    return {after_warmup, loads ? Cause::ModuleLoad : cause, owner, cost.binary};
  const bool one_fix =
      cause == Cause::DriverInit || cause == Cause::LibraryInit || cause == Cause::GraphSetup;
  return {after_warmup, cause, "", one_fix ? 0 : cost.api};
}

void FirstCalls::add_cost(CostBreakdown cost, Group& group) const {
  if ((group.some_place == 0 || cost.items.of(Cause::DriverInit) > 0) &&
      has_place(definitions_.find_site(cost.site_stack)))
    group.some_place = cost.site_stack;
  if (cost.items.total() > group.worst.items.total()) group.worst = cost;
  if (group.count++ == 0) {
    group.all = std::move(cost);
  } else {
    group.all.take_in(cost);
  }
}

void FirstCalls::add(std::vector<InitStall> stalls, Nanos warm_since) {
  for (InitStall& stall : stalls) {
    CostBreakdown& cost = stall.cost;
    if (is_only_imports(cost)) cost.owner = {};
    if (cost.owner.empty() && cost.site_stack == 0)
      cost.owner = library_of(definitions_.name(cost.binary != 0 ? cost.binary : cost.jit_binary));
    bool is_repeat = cost.loads_made_code && !cost.tuning && !cost.kernels.empty();
    if (is_repeat) {
      for (const NameId kernel : std::set(cost.kernels.begin(), cost.kernels.end()))
        is_repeat &= ++compilations_[kernel] > contexts_;
    }

    const bool after_warmup = cost.interval.start + cost.interval.length() / 2 > warm_since;
    Group& group = groups_[key_of(cost, after_warmup)];
    if (cost.work != 0) {
      ++group.with_work;
      group.same_work += works_.contains(cost.work) ? 1 : 0;
      if (works_.size() < kMaxWorks) works_.insert(cost.work);
    }
    if (cost.leading_cause() == Cause::HostCompile || cost.leading_cause() == Cause::Autotune) {
      std::vector<Key> subjects(cost.kernels.begin(), cost.kernels.end());
      if (const Site* site = definitions_.find_site(cost.site_stack); has_place(site))
        subjects.push_back(line_of(*site));
      for (const Key subject : subjects) {
        if (!after_warmup && compiled_early_.size() < kMaxWorks) compiled_early_.insert(subject);
        group.follows_earlier |= after_warmup && compiled_early_.contains(subject);
      }
    }
    for (const NameId kernel : cost.kernels)
      group.kernels[kernel] += cost.own_time() / std::ssize(cost.kernels);
    if (group.victims.size() < kMaxListed)
      group.victims.insert(group.victims.end(), stall.victims.begin(), stall.victims.end());
    group.repeated += is_repeat ? cost.own_time() : 0;
    if (cost.interval.end > warm_since && group.moments.size() < kMaxGroups)
      group.moments.push_back(cost.interval);
    group.held += stall.held;
    group.suspected += stall.suspected;
    if (stall.blocker != 0) group.blocker = stall.blocker;
    add_cost(std::move(cost), group);
  }
}

// After warm-up, one new shape can make several libraries compile, load and allocate in the same steps. The
// largest group takes in those that mostly come with it, and the host's extra work in those steps.
std::map<FirstCalls::GroupKey, FirstCalls::Group> FirstCalls::by_trouble(std::vector<Stall>& stalls,
                                                                         Nanos usual_step) const {
  std::map<GroupKey, Group> groups = groups_;
  part_recurring_stalls(stalls);
  // A library plans its work for each new shape, which leaves no call in the trace.
  const GroupKey planning{true, Cause::LibraryInit, "", 1};
  std::erase_if(stalls, [&](const Stall& stall) {
    if (!stall.has_new_shapes ||
        stall.own_time() < std::max(policy::kClearOfNoise * stall.noise, policy::kSeriousFirstCall))
      return false;
    const Nanos start = std::min(stall.interval.start, stall.unit.end - stall.lost());
    CostBreakdown cost{.interval = {start, start + stall.lost()},
                       .is_gap = true,
                       .site_stack = stall.evidence.where != 0 ? stall.evidence.where : stall.place.stack};
    for (const CauseShare& share : stall.causes)
      cost.items.add(share.cause == Cause::Tracer ? share.cause : Cause::LibraryInit, share.time, false);
    Group& group = groups[planning];
    group.moments.push_back(stall.unit);
    add_cost(std::move(cost), group);
    return true;
  });
  std::vector<std::pair<GroupKey, Group*>> late;
  for (auto& [key, group] : groups) {
    if (std::get<bool>(key)) late.emplace_back(key, &group);
  }
  std::ranges::stable_sort(late, std::greater(),
                           [](const auto& entry) { return entry.second->moments.size(); });
  for (const auto& [key, group] : late) {
    if (!brings_host_work(group->moments, stalls)) continue;
    IntervalSet steps;
    steps.add(group->moments);
    extend_to_next_steps(steps, stalls);
    const StackId place = take_host_work(stalls, steps, true, group->all);
    if (group->some_place == 0) group->some_place = place;
  }
  // Planning that only some of another group's steps have is part of that group.
  const size_t most_moments = late.empty() ? 0 : late.front().second->moments.size();
  std::ranges::stable_sort(late, std::greater(), [&](const auto& entry) {
    return entry.first == planning && entry.second->moments.size() < most_moments
               ? 0
               : entry.second->all.own_time();
  });
  std::vector<std::pair<Group*, IntervalSet>> leaders;
  for (const auto& [key, group] : late) {
    const auto leader = std::ranges::find_if(leaders, [&moments = group->moments](const auto& entry) {
      return policy::is_most(
          std::ranges::count_if(moments, [&](Interval one) { return entry.second.covered(one) > 0; }),
          moments.size());
    });
    std::vector<Interval> around = group->moments;
    for (Interval& moment : around) moment = {moment.start - 2 * usual_step, moment.end + 2 * usual_step};
    if (leader == leaders.end()) {
      leaders.emplace_back(group, IntervalSet()).second.add(std::move(around));
      continue;
    }
    add_consequence(group->all.items, leader->first->all);
    leader->first->all.interval.start =
        std::min(leader->first->all.interval.start, group->all.interval.start);
    leader->second.add(std::move(around));
    groups.erase(key);
  }
  for (auto& [group, around] : leaders) take_host_work(stalls, around, false, group->all);
  return groups;
}

uint64_t FirstCalls::recompilations_in(const Group& group) const {
  uint64_t count = 0;
  for (const auto& [kernel, time] : group.kernels) {
    const auto found = compilations_.find(kernel);
    if (found != compilations_.end()) count += found->second - std::min(found->second, contexts_);
  }
  return count;
}

FirstCall FirstCalls::detail_of(const Group& group, bool after_warmup) const {
  const CostBreakdown& all = group.all;
  // Kernels in a binary are loaded once, however many there are.
  const bool can_repeat = all.leading_cause() != Cause::ModuleLoad &&
                          all.leading_cause() != Cause::FunctionLoad && !is_only_imports(all) &&
                          all.items.of(Cause::DriverInit) == 0;
  const bool is_same_work =
      group.same_work >= policy::kMinRepeats && policy::is_most(group.same_work, group.with_work);
  const bool repeats =
      after_warmup && can_repeat && (group.count >= policy::kMinRepeats || group.follows_earlier);
  FirstCall detail{
      .repetition = is_same_work && (after_warmup || group.same_work >= policy::kSteadySteps)
                        ? Repetition::SameShapes
                    : repeats ? Repetition::NewShapes
                              : Repetition::Once,
      .owner = std::string(group.worst.owner),
      .library = ratio(all.library_time, all.items.of(Cause::LibraryInit)) > policy::kMinCauseShare
                     ? all.library
                     : "",
      .binary = definitions_.name(group.worst.binary != 0 ? group.worst.binary : all.binary),
      .jit_binary = definitions_.name(all.jit_binary),
      .in_gap = group.worst.is_gap,
      .only_probed_opencl = info_.only_probed_opencl(),
      .jit_cache = jit_cache_of(all, info_),
      .stack_bytes = all.stack_bytes,
      .trials = all.trials,
      .compiling_trials = all.compiling_trials,
      .held = group.held,
      .blocker = definitions_.name(group.blocker),
      .moments = group.moments};
  std::vector<std::pair<NameId, Nanos>> kernels(group.kernels.begin(), group.kernels.end());
  std::ranges::stable_sort(kernels, std::greater(), &std::pair<NameId, Nanos>::second);
  detail.kernel_count = kernels.size();
  for (size_t index = 0; index < std::min(kernels.size(), kMaxListed); ++index) {
    detail.kernels.push_back(definitions_.name(kernels[index].first));
    const auto found = compilations_.find(kernels[index].first);
    if (found != compilations_.end() && found->second > contexts_ && found->second > detail.compilations) {
      detail.recompiled = detail.kernels.back();
      detail.compilations = found->second;
    }
  }
  for (const auto& [thread, api, kernel, waited] : group.victims)
    detail.victims.push_back({thread, definitions_.name(api), definitions_.name(kernel), waited});
  std::ranges::stable_sort(detail.victims, std::greater(), &Victim::waited);
  return detail;
}

std::vector<Finding> FirstCalls::findings(std::vector<Stall>& stalls, const DetectorContext& context) const {
  std::vector<Finding> findings;
  for (const auto& [key, group] : by_trouble(stalls, context.usual_step)) {
    const Nanos own = group.all.own_time();
    if (own < policy::kNoticeable) continue;
    const bool after_warmup = std::get<bool>(key);
    const auto count = static_cast<Nanos>(group.count);
    const bool explained = std::get<Cause>(key) != Cause::Unknown;
    const bool serious =
        own - group.suspected >= (after_warmup ? policy::kSeriousFirstCall : policy::kSeriousStall) *
                                     (explained ? 1 : policy::kFarAboveUsual) &&
        (after_warmup
             ? std::max(group.worst.own_time(), group.count >= policy::kMinRepeats ? own / count : 0) >=
                       policy::kSeriousFirstCall ||
                   ratio(own, context.run_length) >= policy::kLargeShare
             : !is_plain_start_up(group.all));
    const CostBreakdown& worst = group.worst;
    FirstCall detail = detail_of(group, after_warmup);
    // The first compilation is not to blame for later ones, nor is a template that is made for two types.
    if (!after_warmup &&
        (group.count == 1 || group.all.in_operator || ratio(group.repeated, own) < policy::kMinCauseShare ||
         2 * recompilations_in(group) < group.count)) {
      detail.recompiled.clear();
      detail.compilations = 0;
    }
    const std::string kernel = !detail.recompiled.empty() ? detail.recompiled
                               : worst.kernels.empty()    ? ""
                                                          : definitions_.name(worst.kernels.front());
    // The worst may have no stack, or be on a thread that holds none of the program's code.
    const bool lacks_place = group.some_place != 0 && !has_place(definitions_.find_site(worst.site_stack));
    findings.push_back({
        .detail = std::move(detail),
        .severity = serious ? Severity::Warning : Severity::Info,
        .api = worst.is_gap ? "" : definitions_.call_name(worst.api, worst.stack),
        .kernel = kernel,
        .site = definitions_.site(lacks_place ? group.some_place : worst.site_stack),
        .phase = definitions_.phase(worst.stack != 0 ? worst.stack : worst.site_stack),
        .count = group.count,
        .lost = group.all.items.total(),
        .worst = group.count == 1 ? worst.interval.length()
                                  : std::clamp(worst.interval.length(), group.all.items.total() / count,
                                               group.all.items.total()),
        .typical = worst.owner.empty() ? worst.typical() : std::nullopt,
        .first_at = group.all.interval.start,
        .after_warmup = after_warmup,
        .causes = group.all.items.shares(),
        .worst_moment = worst.interval,
    });
  }
  return findings;
}

}  // namespace coldtrace
