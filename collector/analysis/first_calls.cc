#include "collector/analysis/first_calls.h"

#include <algorithm>

#include "collector/analysis/frameworks.h"

namespace coldtrace {
namespace {

constexpr Nanos kSmallestFinding = 500 * kMicrosecond;
constexpr Nanos kWarningAtStart = 5 * kMillisecond;
constexpr Nanos kWarningAfterWarmup = kMillisecond;
constexpr Nanos kDoubt = 5;  // With no cause known, it takes this many times as much.
constexpr size_t kMostBills = 16384;
constexpr size_t kMostGroups = 4096;
constexpr size_t kMostListed = 32;

bool is_teardown(const Bill& bill, Nanos last_work_at) {
  return last_work_at != 0 && bill.interval.start > last_work_at &&
         bill.own_time() == bill.items.of(Cause::LibraryInit);
}

// A compiler's files are in the stack while they are being imported too, though it has nothing to do yet.
bool is_only_imports(const Bill& bill) {
  return is_python_package(bill.library) && 10 * bill.library_time > 9 * bill.own_time();
}

// Imports and the like, which every program has and which are not the GPU's doing.
bool is_plain_start_up(const Bill& bill) {
  return bill.owner.empty() && !bill.in_operator && bill.leading_cause() == Cause::LibraryInit &&
         bill.items.of(Cause::DriverInit) == 0;
}

}  // namespace

void FirstCalls::set_info(const ProcessInfo& info) {
  holds_compiler_ = !info.fact("compiler").empty();
  loads_eagerly_ = info.fact("module-loading") == "eager";
  only_probed_opencl_ = info.only_probed_opencl();
  contexts_ = std::max<uint64_t>(info.devices_with_context().size(), 1);
}

std::optional<size_t> FirstCalls::observe(const Link& link, const DeviceOp* work) {
  if (link.call.submits_work()) {
    last_work_at_ = std::max(last_work_at_, link.call.end);
    ++submissions_;
  }
  return holdups_.observe(link, work);
}

void FirstCalls::keep(Bill bill) { bills_.push_back(std::move(bill)); }

void FirstCalls::compact(Nanos warm_since) {
  if (bills_.size() > kMostBills) fold(warm_since);
}

FirstCalls::GroupKey FirstCalls::key_of(const Bill& bill, bool after_warmup) const {
  const Cause cause = bill.leading_cause();
  const std::string owner(bill.owner);
  // A framework starts CUDA in calls of its own choosing, which need no finding each.
  const Site* site = definitions_.find_site(bill.site_stack);
  const bool starts = bill.items.of(Cause::DriverInit) > 0 || cause == Cause::ContextCreate;
  if (starts && site != nullptr && !site->via.empty()) return {after_warmup, Cause::DriverInit, "", 0};
  if (cause == Cause::HostCompile || cause == Cause::Autotune) {
    // At start-up, one finding for a compiler is enough. Later, each line has a fix of its own.
    const bool by_line = after_warmup && site != nullptr && groups_.size() < kMostGroups;
    return {after_warmup, cause, owner,
            by_line ? make_key(std::hash<std::string>()(site->file), site->line) : 0};
  }
  const bool loads = cause == Cause::ModuleLoad || cause == Cause::FunctionLoad;
  // A library that makes a plan for each size loads, compiles and computes in varying parts.
  if (!owner.empty() && (loads || cause == Cause::LibraryInit || (after_warmup && cause == Cause::PtxJit)))
    return {after_warmup, Cause::LibraryInit, owner, 0};
  if (loads || cause == Cause::PtxJit)
    return {after_warmup, loads ? Cause::ModuleLoad : cause, owner, bill.binary};
  const bool one_fix =
      cause == Cause::DriverInit || cause == Cause::LibraryInit || cause == Cause::GraphSetup;
  return {after_warmup, cause, "", one_fix ? 0 : bill.api};
}

void FirstCalls::fold(Nanos warm_since) {
  std::vector<Interval> stalls;
  for (Bill& bill : bills_) {
    if (is_teardown(bill, last_work_at_)) continue;
    bill.settle();
    if (is_only_imports(bill)) bill.owner = {};
    if (bill.owner.empty() && bill.site_stack == 0)
      bill.owner = library_of(definitions_.name(bill.binary != 0 ? bill.binary : bill.jit_binary));
    Group held;
    for (const size_t index : std::exchange(bill.holdups, {})) {
      const Holdups::Holdup& holdup = holdups_.at(index);
      const Holdups::Verdict verdict = loads_eagerly_ ? Holdups::Verdict::Ordinary : holdups_.judge(holdup);
      if (verdict != Holdups::Verdict::Ordinary) {
        const Nanos time =
            std::max<Nanos>(holdup.held.end - std::max(holdup.held.start, bill.interval.end), 0);
        bill.items.book(Cause::FunctionLoad, time, verdict == Holdups::Verdict::Shown);
        bill.interval.end = std::max(bill.interval.end, holdup.held.end);
        held.held += time;
        held.suspected += verdict == Holdups::Verdict::Suspected && holdup.victims.empty() ? time : 0;
        held.blocker = holdup.blocker;
      }
      if (verdict != Holdups::Verdict::Ordinary || holdup.held.length() == 0)
        held.victims.insert(held.victims.end(), holdup.victims.begin(), holdup.victims.end());
    }
    if (bill.own_time() < kSmallestStall) continue;
    stalls.push_back(bill.interval);
    stalls_by_cause_[bill.leading_cause()].add({bill.interval});
    bool is_repeat = bill.loads_made_code && !bill.tuning && !bill.kernels.empty();
    if (is_repeat) {
      for (const NameId kernel : std::set(bill.kernels.begin(), bill.kernels.end()))
        is_repeat &= ++compilations_[kernel] > contexts_;
    }

    Group& group = groups_[key_of(bill, bill.interval.start + bill.interval.length() / 2 > warm_since)];
    for (const NameId kernel : bill.kernels)
      group.kernels[kernel] += bill.own_time() / std::ssize(bill.kernels);
    if (group.victims.size() < kMostListed)
      group.victims.insert(group.victims.end(), held.victims.begin(), held.victims.end());
    group.repeated += is_repeat ? bill.own_time() : 0;
    group.held += held.held;
    group.suspected += held.suspected;
    if (held.blocker != 0) group.blocker = held.blocker;
    if (bill.items.of(Cause::DriverInit) > 0 && has_place(definitions_.find_site(bill.site_stack)))
      group.starter = bill.site_stack;
    if (bill.items.total() > group.worst.items.total()) group.worst = bill;
    if (group.count++ == 0) {
      group.all = std::move(bill);
    } else {
      group.all.take_in(bill);
    }
  }
  stalls_.add(std::move(stalls));
  bills_.clear();
}

CauseShare FirstCalls::main_cause_in(Interval interval) const {
  CauseShare most;
  for (const auto& [cause, stalls] : stalls_by_cause_) {
    if (const Nanos time = stalls.covered(interval); time > most.time) most = {cause, time};
  }
  return most;
}

uint64_t FirstCalls::recompilations_in(const Group& group) const {
  uint64_t count = 0;
  for (const auto& [kernel, time] : group.kernels) {
    const auto found = compilations_.find(kernel);
    if (found != compilations_.end()) count += found->second - std::min(found->second, contexts_);
  }
  return count;
}

FirstCall FirstCalls::detail_of(const Group& group) const {
  const Bill& all = group.all;
  FirstCall detail{.owner = std::string(group.worst.owner),
                   .library = 3 * all.library_time > all.items.of(Cause::LibraryInit) ? all.library : "",
                   .binary = definitions_.name(group.worst.binary != 0 ? group.worst.binary : all.binary),
                   .jit_binary = definitions_.name(all.jit_binary),
                   .in_gap = group.worst.is_gap,
                   .only_probed_opencl = only_probed_opencl_,
                   .jit_compiled = all.jit_compiled,
                   .jit_stored = all.jit_stored,
                   .jit_loaded = all.jit_loaded,
                   .stack_bytes = all.stack_bytes,
                   .trials = all.trials,
                   .compiling_trials = all.compiling_trials,
                   .held = group.held,
                   .blocker = definitions_.name(group.blocker)};
  std::vector<std::pair<NameId, Nanos>> kernels(group.kernels.begin(), group.kernels.end());
  std::ranges::stable_sort(kernels, std::greater(), &std::pair<NameId, Nanos>::second);
  detail.kernel_count = kernels.size();
  for (size_t index = 0; index < std::min(kernels.size(), kMostListed); ++index) {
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

std::vector<Finding> FirstCalls::findings(Nanos warm_since) {
  fold(warm_since);
  std::vector<Finding> findings;
  for (const auto& [key, group] : groups_) {
    const Nanos own = group.all.own_time();
    if (own < kSmallestFinding) continue;
    const bool after_warmup = std::get<bool>(key);
    const bool explained = std::get<Cause>(key) != Cause::Unknown;
    const bool serious = own - group.suspected >= (after_warmup ? kWarningAfterWarmup : kWarningAtStart) *
                                                      (explained ? 1 : kDoubt) &&
                         (after_warmup || !is_plain_start_up(group.all));
    const Bill& worst = group.worst;
    FirstCall detail = detail_of(group);
    // The first compilation is not to blame for later ones, nor is a template that is made for two types.
    if (!after_warmup && (group.count == 1 || group.all.in_operator || 4 * group.repeated < own ||
                          2 * recompilations_in(group) < group.count)) {
      detail.recompiled.clear();
      detail.compilations = 0;
    }
    const std::string kernel = !detail.recompiled.empty() ? detail.recompiled
                               : worst.kernels.empty()    ? ""
                                                          : definitions_.name(worst.kernels.front());
    // XLA creates its contexts on threads that hold none of the program's code.
    const bool by_helper = group.starter != 0 && !has_place(definitions_.find_site(worst.site_stack));
    findings.push_back({
        .detail = std::move(detail),
        .severity = serious ? Severity::Warning : Severity::Info,
        .api = worst.is_gap ? "" : definitions_.call_name(worst.api, worst.stack),
        .kernel = kernel,
        .site = definitions_.site(by_helper ? group.starter : worst.site_stack),
        .phase = definitions_.phase(worst.stack != 0 ? worst.stack : worst.site_stack),
        .count = group.count,
        .lost = group.all.items.total(),
        .worst = group.count == 1 ? worst.interval.length()
                                  : std::min(worst.interval.length(), group.all.items.total()),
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
