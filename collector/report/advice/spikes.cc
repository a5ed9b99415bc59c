// Fixes for stalls on the host and on the GPU.
#include <fmt/format.h>

#include "collector/analysis/policy.h"
#include "collector/report/advice/advisor.h"
#include "collector/report/plain_text.h"
#include "collector/report/spike_wording.h"
#include "collector/report/wording.h"

namespace coldtrace::advice {
namespace {

// Collections that grow longer walk objects that were made after start-up, which freezing cannot help.
bool grows_longer(const Spike& detail) {
  if (detail.occurrences == nullptr || detail.occurrences->size() < policy::kMinRepeats) return false;
  const std::vector<Spike::Occurrence>& all = *detail.occurrences;
  std::array<Nanos, 2> longest{};  // in the first and in the last third
  for (size_t index = 0; index < all.size() / 3; ++index) {
    longest[0] = std::max(longest[0], all[index].stall.length());
    longest[1] = std::max(longest[1], all[all.size() - 1 - index].stall.length());
  }
  return !policy::is_nearly_all(longest[0], longest[1]);
}

Fixes for_collections(const Subject& given, const Spike& detail) {
  if (grows_longer(detail)) return {{"stop-collecting", given.cost()}};
  return {{"freeze-heap", given.cost()}, {"stop-collecting", given.cost()}};
}

Fix for_host_work(const Subject& given) {
  // Another Python thread would hold the GIL just the same.
  return given.dialect.is_python ? Fix("move-to-process", given.cost(), {{"work", "that work"}})
                                 : Fix("work-in-background", given.cost());
}

// The program can move only work of its own.
Fix for_gil(const Subject& given, const NamedEvidence& holder) {
  if (const Site in_library{.via = {holder.library}}; !holder.where && loads_data(&in_library)) {
    return investigate(
        "that is the DataLoader's own thread, which takes the GIL to pin each tensor of a batch; try batches "
        "of fewer tensors, or pin_memory=False, and compare the runs");
  }
  return {"move-to-process", given.cost(), {{"work", "that thread's work"}}};
}

Fix for_quota(const Subject& given, const Evidence& observed) {
  return {"raise-cpu-quota",
          given.cost(),
          {{"file", observed.quota && observed.quota->version == 1 ? "cpu.cfs_quota_us" : "cpu.max"}}};
}

Fix for_slow_device(const Evidence& observed) {
  return investigate(
      observed.ran_long
          ? "if the work does not depend on its data, look for other users of the GPU, and for throttling"
          : "look for other users of the GPU, and for a host callback or an event that the stream waits for");
}

Fix look_further(const Subject& given, const Spike& detail) {
  if (detail.shift)
    return investigate("look at what changed at that time, in the program's input or on the machine");
  if (detail.period && detail.period->time)
    return investigate(fmt::format("find what runs every {}, in this program or beside it",
                                   format_time(*detail.period->time)));
  if (detail.period)
    return investigate(fmt::format("find what the loop does every {} steps, and move it out",
                                   format_number(detail.period->steps.value_or(0))));
  const ProcessInfo& info = given.process.info;
  if (info.level != "full") return no_fix("is known. Recording at level full gives more evidence");
  const bool can_be_had = std::ranges::any_of(
      info.unavailable, [](const auto& missing) { return missing.first != "opencl-arguments"; });
  return no_fix(can_be_had ? "is known. coldtrace doctor says how to get the evidence that is missing here"
                           : "is known. coldtrace view shows what each thread and stream did at that moment");
}

}  // namespace

Fixes for_spike(const Subject& given, const Spike& detail) {
  const Finding& finding = given.finding;
  const Evidence& observed = detail.evidence.observed;
  const Cause cause = finding.causes.empty() ? Cause::Unknown : finding.causes[0].cause;
  const Nanos cost = given.cost();
  if (detail.read_back)
    return {
        for_checkpoint(given, *detail.read_back).only("if the next steps do not need that data on the host")};
  // Persistent workers still have to start once.
  if (detail.restarts_workers && finding.count == 1)
    return {Fix("persistent-workers").only("if this loader runs more than once")};
  if (detail.restarts_workers) return {{"persistent-workers", cost}};
  if ((cause == Cause::HostBlocked || cause == Cause::HostBusy) && detail.evidence.where &&
      loads_data(&*detail.evidence.where))
    return {{"more-workers", cost, {{"how", "the DataLoader falls behind: raise num_workers"}}}};
  switch (cause) {
    case Cause::Tracer:
      return {no_fix("is needed; these are not there when the program runs untraced")};
    case Cause::Preempted:
      return {for_preemption(given, detail.evidence)};
    case Cause::Interrupts:
      return {{"steer-interrupts", cost}};
    case Cause::CpuQuota:
      return {for_quota(given, observed)};
    case Cause::PageFaults:
      return {{observed.major_faults > 0 ? "read-data-early" : "reuse-host-memory", cost}};
    case Cause::PythonGc:
      return for_collections(given, detail);
    case Cause::PythonGil:
      return {for_gil(given, detail.evidence)};
    case Cause::ChildProcess:
      return {{"child-in-background", cost}};
    case Cause::HostBusy:
      return {for_host_work(given)};
    case Cause::HostBlocked:
      if (observed.wait == Wait::Signal || observed.wait == Wait::Lock) return {{"shorten-lock", cost}};
      return {Fix("wait-in-background", cost).only("if the next step does not need what it waits for")};
    case Cause::Allocation:
      return {for_allocation(given, detail.frees_memory)};
    case Cause::OutOfMemory:
      return for_out_of_memory(given);
    case Cause::PageableCopy:
      return {for_pageable_copy(given, 0)};
    case Cause::ManagedMemory:
      return {{"prefetch-managed", cost}};
    case Cause::QueueFull:
      return {no_fix("is needed while the GPU stays busy")};
    case Cause::OtherThread:
      return {for_call(given, detail.evidence.other_api)};
    case Cause::StreamWait:
      return {Fix("avoid-default-stream", cost).only("if that call uses the legacy default stream")};
    case Cause::GpuShared:
      return {{"own-gpu", cost}};
    case Cause::GpuClocks:
      return {{"check-power", cost}, {"lock-clocks"}};
    case Cause::PeerWait:
      return {detail.late_peer
                  ? no_fix("on this rank; see the finding of " + peer_name(*detail.late_peer))
                  : investigate("find the late rank: give every rank's trace to one coldtrace report")};
    case Cause::DeviceSlow:
      return {for_slow_device(observed)};
    default:
      return {detail.extra_call ? for_call(given, finding.api) : look_further(given, detail)};
  }
}

Fixes for_idle_wake(const Subject& given, const IdleWake& detail) {
  Fixes fixes = {Fix("stay-awake", given.cost(), {{"pause", format_time(detail.threshold)}})
                     .only("if that latency matters")};
  if (detail.on_device && !given.speaks("OpenCL")) fixes.emplace_back("lock-clocks", given.cost());
  return fixes;
}

}  // namespace coldtrace::advice
