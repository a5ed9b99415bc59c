#include "collector/report/spike_remedies.h"

#include <fmt/format.h>

#include "collector/analysis/frameworks.h"
#include "collector/report/plain_text.h"
#include "collector/report/spike_wording.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

bool is_python(const ProcessSummary& process) {
  return !process.info.fact("python-gc").empty() || !process.info.fact("script").empty() ||
         process.info.fact("program").starts_with("python");
}

std::string own_core(const Evidence& evidence) {
  const Clues& clues = evidence.clues;
  if (clues.rival && clues.rival->is_own != 0)
    return "give the thread a core that the process's other threads do not use (pthread_setaffinity_np), or "
           "start fewer of them (OMP_NUM_THREADS).";
  if (!clues.placement || clues.placement->has_spare == 0)
    return "give the thread a core of its own (taskset); if none is idle, a higher priority (nice -n -10, or "
           "chrt -f 1).";
  std::string text =
      fmt::format("give the thread a core of its own, for example taskset -c {}", clues.placement->spare);
  if (clues.cpu && evidence.allowed_cpus == std::to_string(*clues.cpu))
    text += fmt::format(", in place of its pin to CPU {}", *clues.cpu);
  return text + ".";
}

std::string raise_quota(const Clues& clues) {
  const std::string file = !clues.quota                ? "cpu.max"
                           : clues.quota->version == 1 ? "cpu.cfs_quota_us"
                                                       : "cpu.max";
  return "raise or remove the quota (" + file +
         "; docker --cpus; limits.cpu in Kubernetes), or run fewer busy threads (OMP_NUM_THREADS).";
}

bool is_in_pytorch(const Finding& finding) {
  return finding.site && std::ranges::any_of(finding.site->via, [](const std::string& step) {
           return step.starts_with("libtorch") || step.starts_with("torch/");
         });
}

std::string spare_faults(const Finding& finding, const Clues& clues) {
  if (clues.major_faults > 0)
    return "read the data at start-up and lock it in (mlock), or give the process more memory.";
  std::string reuse = "allocate that memory once, touch it at start-up, and reuse it.";
  if (!is_in_pytorch(finding)) return reuse;
  return reuse + " Pages also fault anew after a DataLoader forks, which persistent_workers=True spares.";
}

std::string keep_memory(const ProcessSummary& process) {
  return is_python(process) ? "keep the memory that the loop uses: drop empty_cache() or free_all_blocks() "
                              "from it, and allocate buffers once."
                            : "allocate once at start-up and reuse the memory, or use cudaMallocAsync with a "
                              "release threshold on its pool.";
}

std::string pin_memory(const ProcessSummary& process) {
  return is_python(process) ? "pin the host buffer once (pin_memory=True), and copy with non_blocking=True."
                            : "pin the host buffer once (cudaMallocHost, or cudaHostRegister), so that "
                              "cudaMemcpyAsync returns at once.";
}

std::string more_evidence(const ProcessInfo& info) {
  if (info.level != "full") return "Recording at level full gives more evidence.";
  const bool can_be_had = std::ranges::any_of(
      info.unavailable, [](const auto& missing) { return missing.first != "opencl-arguments"; });
  return can_be_had ? "coldtrace doctor says how to get the evidence that is missing here."
                    : "coldtrace view shows what each thread and stream did at that moment.";
}

std::string look_further(const Spike& detail, const ProcessInfo& info) {
  if (detail.shift) return "look at what changed at that time, in the program's input or on the machine.";
  if (!detail.period) return "none is known. " + more_evidence(info);
  return detail.period->time ? fmt::format("find what runs every {}, in this program or beside it.",
                                           format_time(*detail.period->time))
                             : fmt::format("find what the loop does every {} steps, and move it out.",
                                           format_number(detail.period->steps.value_or(0)));
}

}  // namespace

std::string remedy(const Finding& finding, const Spike& detail, const ProcessSummary& process) {
  const Clues& clues = detail.evidence.clues;
  const Cause cause = finding.causes.empty() ? Cause::Unknown : finding.causes[0].cause;
  if (detail.read_back) {
    return fmt::format(
        "copy into pinned buffers that are kept, and leave the rest to another thread{}; or do it less "
        "often.",
        is_in_pytorch(finding) ? " (torch.distributed.checkpoint.async_save)" : "");
  }
  if ((cause == Cause::HostBlocked || cause == Cause::HostBusy) && detail.evidence.where &&
      what_is_doing(&*detail.evidence.where).loads_data) {
    return "the DataLoader falls behind: raise num_workers, or make each sample cheaper. "
           "persistent_workers=True "
           "shortens the wait at the start of each epoch.";
  }
  switch (cause) {
    case Cause::Tracer:
      return "none is needed; these are not there when the program runs untraced.";
    case Cause::Preempted:
      return own_core(detail.evidence);
    case Cause::Interrupts:
      return "in a virtual machine, ask for dedicated cores; otherwise steer interrupts off this CPU "
             "(/proc/irq/*/smp_affinity_list).";
    case Cause::CpuQuota:
      return raise_quota(clues);
    case Cause::PageFaults:
      return spare_faults(finding, clues);
    case Cause::PythonGc:
      return "call gc.freeze() after start-up; if the heap keeps growing, gc.disable(), with gc.collect() "
             "where a pause does no harm.";
    case Cause::HostBusy:
      return "move that work to another thread, or spread it over the steps.";
    case Cause::HostBlocked:
      return clues.wait == Wait::Signal || clues.wait == Wait::Lock
                 ? "find the thread that it waits for, and let that one hold the lock for less long or work "
                   "further ahead."
                 : "take that wait out of the loop: hand it to another thread, through a queue.";
    case Cause::Allocation:
      return keep_memory(process);
    case Cause::PageableCopy:
      return pin_memory(process);
    case Cause::QueueFull:
      return "none is needed while the GPU stays busy. If the thread must not block, launch fewer kernels "
             "ahead, or a graph.";
    case Cause::OtherThread:
      return fmt::format(
          "keep {} away from the running loop: make that call at start-up, and reuse what it gives.",
          detail.evidence.other_api.empty() ? "that call" : detail.evidence.other_api);
    case Cause::GpuShared:
      return "give this process a GPU of its own (CUDA_VISIBLE_DEVICES, or MIG), or share it through MPS; "
             "nvidia-smi lists the others.";
    case Cause::GpuClocks:
      return "check cooling and the power limit (nvidia-smi -q -d PERFORMANCE), or lock the clock at a level "
             "that it can hold (nvidia-smi -lgc).";
    case Cause::ManagedMemory:
      return "call cudaMemPrefetchAsync before each side touches that memory, or copy from a pinned buffer "
             "instead.";
    case Cause::PeerWait:
      return detail.late_peer ? "none on this rank; see the finding of " + peer_name(*detail.late_peer) + "."
                              : "find the late rank: give every rank's trace to one coldtrace report.";
    case Cause::DeviceSlow:
      return clues.ran_long ? "none is needed if the work depends on its data. If not, watch nvidia-smi for "
                              "other processes and throttling."
                            : "look for other users of the GPU (nvidia-smi), and for a host callback or an "
                              "event that the stream waits for.";
    default:
      return detail.extra_call ? "take " + call_name(finding) +
                                     " out of the loop: do it once at start-up, and keep what it makes."
                               : look_further(detail, process.info);
  }
}

std::string remedy(const Finding& /*finding*/, const IdleWake& detail, const ProcessSummary& /*process*/) {
  const std::string warm =
      "launch an empty kernel more often than every " + format_time(detail.threshold) + " while idle";
  return detail.on_device
             ? "lock the GPU's clocks (nvidia-smi -lgc), or " + warm + "."
             : "if that latency matters, " + warm + ", and poll instead of sleeping. Both cost power.";
}

std::string remedy(const Finding& finding, const HiddenSync& detail, const ProcessSummary& process) {
  if (finding.leading_cause() == Cause::Allocation) return keep_memory(process);
  if (finding.leading_cause() == Cause::PageableCopy) return pin_memory(process);
  if (detail.kind == CallKind::Query)
    return "call " + call_name(finding) + " once, or from another thread now and then, and keep the answer.";
  return detail.kind == CallKind::Fill
             ? "use cudaMemsetAsync, on device memory."
             : "use cudaMemcpyAsync on a stream of its own, so that the copy overlaps other work.";
}

}  // namespace coldtrace
