// `host-blocked` and `child-process`: the thread slept between its calls.
#pragma once

#include "collector/analysis/attribution/stack_samples.h"
#include "collector/analysis/stats/quantiles.h"
#include "collector/frameworks/collectives.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace::causes {

// Whether the other threads and the children worked meanwhile; empty if that was not measured.
inline std::optional<bool> were_producers_busy(const AttributionInput& input) {
  Nanos measured = 0;
  Nanos busy = 0;
  input.host.each<host_sample::ProducerLoad>(
      input.thread, input.tail, [&](const HostSample& one, host_sample::ProducerLoad load) {
        measured += one.end - one.start;
        busy += scaled(load.children_us + load.threads_us, kMicrosecond);
      });
  return measured > 0 ? std::optional(policy::is_most(busy, measured)) : std::nullopt;
}

inline void note_workers(AttributionInput& input) {
  Nanos available = 0;
  Nanos busy = 0;
  input.host.each<host_sample::ProducerLoad>(
      input.thread, input.tail, [&](const HostSample& one, host_sample::ProducerLoad load) {
        input.evidence.workers = static_cast<uint16_t>(std::min<int64_t>(load.children, UINT16_MAX));
        available += (one.end - one.start) * std::max<Nanos>(input.evidence.workers, 1);
        busy += scaled(load.children > 0 ? load.children_us : load.threads_us, kMicrosecond);
      });
  if (available > 0) input.evidence.workers_busy = static_cast<float>(ratio(busy, available));
}

inline std::pair<Cause, Pause> classify_wait(const StackSample& sample, const AttributionInput& input) {
  const Site* site = input.definitions.find_site(sample.stack());
  const auto waits = [&](Wait wait) { return sample.content.wait == static_cast<int64_t>(wait); };
  const auto is_for = [&](WaitTarget target) {
    return sample.content.target == static_cast<int64_t>(target);
  };
  if (loads_data(site)) return {Cause::HostBlocked, Pause::Input};
  if (waits_for_peers(site)) return {Cause::HostBlocked, Pause::Held};
  if (waits(Wait::Child) || is_for(WaitTarget::Child) || waits_for_child(site))
    return {Cause::ChildProcess, Pause::Held};
  if (waits(Wait::Timer)) return {Cause::HostBlocked, Pause::Sleep};
  if (waits(Wait::Output) || waits(Wait::Disk) || waits(Wait::Lock)) return {Cause::HostBlocked, Pause::Held};
  if (input.host.stood_still(input.tail)) return {Cause::HostBlocked, Pause::Held};
  if (is_for(WaitTarget::Condition) || is_for(WaitTarget::Pipe)) {
    const std::optional<bool> busy = were_producers_busy(input);
    if (is_for(WaitTarget::Pipe) && sample.content.target_name != 0 && busy != false)
      return {Cause::ChildProcess, Pause::Input};
    return {Cause::HostBlocked, !busy ? Pause::Unknown : *busy ? Pause::Input : Pause::Outside};
  }
  // The collector's samples do not tell a socket from a child's pipe.
  const bool is_outside =
      waits(Wait::Input) && (!is_for(WaitTarget::Unknown) ||
                             sample.content.trigger != static_cast<int64_t>(SampleTrigger::CollectorGap));
  return {Cause::HostBlocked, is_outside ? Pause::Outside : Pause::Unknown};
}

inline std::vector<Interval> blocked_spells(const AttributionInput& input) {
  std::vector<Interval> spells;
  input.host.each<host_sample::Blocked>(
      input.thread, input.tail, [&](const HostSample& one, host_sample::Blocked /*none*/) {
        spells.push_back({std::max(one.start, input.tail.start), std::min(one.end, input.tail.end)});
      });
  return spells;
}

// A gap may hold a brief wait beside a long one. A sample of the first says nothing of the second.
inline void drop_samples_of_brief_waits(const AttributionInput& input, std::vector<StackSample>& samples) {
  std::vector<Interval> spells = blocked_spells(input);
  if (spells.empty()) return;
  const auto longest = std::ranges::max_element(spells, {}, &Interval::length);
  if (!policy::is_nearly_all(longest->length(), input.time.blocked)) return;
  spells.erase(longest);
  std::erase_if(samples, [&](const StackSample& sample) {
    return std::ranges::any_of(
        spells, [&](Interval spell) { return spell.start <= sample.time && sample.time <= spell.end; });
  });
}

// A loader that forks its workers keeps the thread in the kernel, which is part of the wait for input.
inline void claim_for_loader(AttributionInput& input, Nanos blocked) {
  Nanos in_loader = 0;
  Nanos placed = 0;  // The collector's samples of a running thread have no Python stack.
  StackId restarted_at = 0;
  for (const StackSample& sample : samples_in(input)) {
    const Site* site = input.definitions.find_site(sample.stack());
    placed += has_place(site) || loads_data(site) ? sample.stands_for : 0;
    in_loader += loads_data(site) ? sample.stands_for : 0;
    if (restarts_workers(site)) restarted_at = sample.stack();
  }
  const bool mostly_restarts = restarted_at != 0 && policy::is_most(in_loader, placed);
  if (mostly_restarts && (input.pause == Pause::None || input.pause == Pause::Unknown)) {
    input.pause = Pause::Input;
    input.evidence.blocked_in = restarted_at;
  }
  if (input.pause != Pause::Input || in_loader == 0) return;
  input.evidence.restarts_workers = restarted_at != 0;
  if (mostly_restarts || ratio(blocked, input.tail.length()) >= policy::kMinCauseShare)
    input.time.running -=
        input.claim(Cause::HostBlocked, std::min(input.time.running, input.left - blocked), false);
  for (Segment::Share& share : input.shares) {
    if (share.cause == Cause::PageFaults) share = {{Cause::HostBlocked, share.time, false}};
  }
}

inline void host_blocked(AttributionInput& input) {
  if (!input.is_gap) return;
  if (input.time.blocked == 0) return claim_for_loader(input, 0);
  std::vector<StackSample> samples = samples_in(input);
  std::erase_if(samples,
                [](const StackSample& sample) { return !sample.is_blocked() || sample.waits_for_gil(); });
  if (!samples.empty()) drop_samples_of_brief_waits(input, samples);
  Nanos sampled = 0;
  for (const StackSample& sample : samples) sampled += sample.stands_for;
  const Nanos blocked = std::min(input.time.blocked, input.left);
  Nanos for_child = 0;
  std::tuple<bool, bool, bool, Nanos> best;
  input.pause = Pause::Unknown;
  for (const StackSample& sample : samples) {
    const auto [cause, pause] = classify_wait(sample, input);
    const Nanos share = scaled(blocked, ratio(sample.stands_for, sampled));
    for_child += cause == Cause::ChildProcess ? share : 0;
    input.outside += pause == Pause::Outside ? share : 0;
    const std::tuple merit(pause != Pause::Outside && pause != Pause::Unknown, pause != Pause::Unknown,
                           has_place(input.definitions.find_site(sample.stack())), share + 1);
    if (merit <= best) continue;
    best = merit;
    input.pause = pause;
    input.evidence.wait = static_cast<Wait>(std::min(sample.content.wait, static_cast<int64_t>(Wait::Last)));
    input.evidence.blocked_in = sample.stack();
    if (cause == Cause::ChildProcess) input.evidence.child = static_cast<NameId>(sample.content.target_name);
  }
  if (input.pause == Pause::Outside) input.outside = blocked;
  claim_for_loader(input, blocked);
  if (input.pause == Pause::Input) note_workers(input);
  input.claim(Cause::ChildProcess, for_child, input.time.is_exact);
  input.claim(Cause::HostBlocked, blocked - for_child, input.time.is_exact);
}

}  // namespace coldtrace::causes
