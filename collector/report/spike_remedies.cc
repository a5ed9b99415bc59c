#include "collector/report/spike_remedies.h"

#include <fmt/format.h>

#include "collector/frameworks/stack_role.h"
#include "collector/report/placement_remedies.h"
#include "collector/report/plain_text.h"
#include "collector/report/side_effects.h"
#include "collector/report/spike_wording.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

bool is_python(const ProcessSummary& process) {
  return !process.info.fact("python-gc").empty() || !process.info.fact("script").empty() ||
         process.info.fact("program").starts_with("python");
}

std::string raise_quota(const Evidence& clues) {
  const std::string file = !clues.quota                ? "cpu.max"
                           : clues.quota->version == 1 ? "cpu.cfs_quota_us"
                                                       : "cpu.max";
  return "run fewer busy threads (OMP_NUM_THREADS), or raise the quota (" + file +
         "; docker --cpus; limits.cpu in Kubernetes), which leaves less for the host's other work.";
}

bool is_in_pytorch(const Finding& finding) {
  return finding.site && std::ranges::any_of(finding.site->via, [](const std::string& step) {
           return step.starts_with("libtorch") || step.starts_with("torch/");
         });
}

std::string spare_faults(const Finding& finding, const Evidence& clues) {
  if (clues.major_faults > 0)
    return "read the data at start-up and, if it fits in memory, lock it in (mlock); or give the process "
           "more memory.";
  std::string reuse =
      "allocate that memory once, touch it at start-up, and reuse it; clear it where the program expects "
      "zeros.";
  if (!is_in_pytorch(finding)) return reuse;
  return reuse + " Pages also fault anew after a DataLoader forks. persistent_workers=True spares that" +
         kPersistentWorkers;
}

std::string keep_memory(const ProcessSummary& process) {
  return is_python(process)
             ? "keep the memory that the loop uses: drop empty_cache() or free_all_blocks() from it, and "
               "allocate buffers once. Other processes then cannot have that memory."
             : "allocate once at start-up and reuse the memory, or use cudaMallocAsync, in the stream that "
               "uses the memory, with a release threshold on its pool. cudaFree also waits for the GPU, so "
               "synchronise wherever the program relied on that.";
}

std::string pin_memory(const ProcessSummary& process) {
  return std::string(is_python(process)
                         ? "pin the host buffer once (pin_memory=True), and copy with non_blocking=True, "
                           "which only queues the copy in the current stream."
                         : "pin the host buffer once (cudaMallocHost, or cudaHostRegister), so that "
                           "cudaMemcpyAsync only queues the copy in its stream.") +
         kWaitForStream;
}

std::string save_in_background(const Finding& finding) {
  const std::string text =
      "do it less often; or copy into pinned buffers that are kept, wait for the copies, and leave the rest "
      "to another thread. That thread must finish before the buffers are reused or the program exits.";
  return is_in_pytorch(finding) ? text +
                                      " torch.distributed.checkpoint.async_save works this way, but writes a "
                                      "format of its own, and every rank must call it."
                                : text;
}

bool names_any(std::string_view api, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [api](std::string_view word) { return api.find(word) != api.npos; });
}

// A copy, a launch or a wait has an effect at its place in the program, and cannot be moved to start-up.
std::string avoid_call(const std::string& api) {
  if (names_any(api, {"Free", "Destroy", "Release", "Unload", "Unregister", "Unmap"}))
    return "keep and reuse what it releases, and synchronise wherever the program relied on it to wait.";
  if (names_any(api, {"Alloc", "Malloc", "Create", "Load", "Register", "Instantiate"}))
    return "make that call at start-up, and reuse what it gives.";
  return "make that call less often, if the program's results do not depend on it.";
}

std::string ask_less(const std::string& api) {
  if (names_any(api, {"GetDeviceProperties"}))
    return "call " + api + " once for each GPU, and keep the answer.";
  if (names_any(api, {"MemGetInfo"}))
    return "call " + api + " only now and then, wherever an answer that is out of date will do.";
  // Importers class every slow call that they do not know as a query, whatever it does.
  return "keep " + api + " out of most steps: " + avoid_call(api);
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
  const Evidence& clues = detail.evidence.clues;
  const Cause cause = finding.causes.empty() ? Cause::Unknown : finding.causes[0].cause;
  if (detail.read_back) return save_in_background(finding);
  if ((cause == Cause::HostBlocked || cause == Cause::HostBusy) && detail.evidence.where &&
      role_of(&*detail.evidence.where).loads_data) {
    return std::string(
               "the DataLoader falls behind: make each sample cheaper, or raise num_workers; an "
               "IterableDataset must then split its samples among the workers, or each one repeats them all. "
               "persistent_workers=True shortens the wait at the start of each epoch") +
           kPersistentWorkers;
  }
  switch (cause) {
    case Cause::Tracer:
      return "none is needed; these are not there when the program runs untraced.";
    case Cause::Preempted:
      return preemption_remedy(finding, detail.evidence, process.info);
    case Cause::Interrupts:
      return "in a virtual machine, ask for dedicated cores; otherwise steer interrupts off this CPU "
             "(/proc/irq/*/smp_affinity_list), which needs root and affects the whole machine.";
    case Cause::CpuQuota:
      return raise_quota(clues);
    case Cause::PageFaults:
      return spare_faults(finding, clues);
    case Cause::PythonGc:
      return "call gc.freeze() after start-up. If the heap keeps growing, call gc.disable(), and "
             "gc.collect() regularly where a pause does no harm; cycles hold their memory, on the GPU too, "
             "until then.";
    case Cause::PythonGil:
      return "move that thread's work to another process, or into code that releases the GIL. A process "
             "needs its own copy of the data.";
    case Cause::ChildProcess:
      return "run the child from another thread, or less often. What it reports then comes a little later.";
    case Cause::OutOfMemory:
      return std::string("lower the peak use of GPU memory, as with a smaller batch") +
             (is_in_pytorch(finding)
                  ? ", or set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, which fragments it less."
                  : ".");
    case Cause::StreamWait:
      return "if that call uses the legacy default stream, which waits for every blocking stream and holds "
             "them all up, give it a stream of its own (cudaMemsetAsync, cudaMemcpyAsync), or make the "
             "loop's stream with cudaStreamNonBlocking. Order with events whatever relied on that wait.";
    case Cause::HostBusy:
      return "spread that work over the steps, or move it to another thread, with its own copy of any data "
             "that the loop changes.";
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
      return fmt::format("keep {} away from the running loop: {}",
                         detail.evidence.other_api.empty() ? "that call" : detail.evidence.other_api,
                         avoid_call(detail.evidence.other_api));
    case Cause::GpuShared:
      return "give this process a GPU of its own, among those that you may use; nvidia-smi lists the other "
             "processes. Or share the GPU through MPS, where a fault in one process can end the others.";
    case Cause::GpuClocks:
      return std::string(
                 "check cooling and the power limit (nvidia-smi -q -d PERFORMANCE), or lock the clock at a "
                 "level that it can hold (nvidia-smi -i GPU -lgc MHZ).") +
             kLockedClocks;
    case Cause::ManagedMemory:
      return "call cudaMemPrefetchAsync before each side touches that memory, or use device memory, and "
             "cudaMemcpy with a pinned buffer.";
    case Cause::PeerWait:
      return detail.late_peer ? "none on this rank; see the finding of " + peer_name(*detail.late_peer) + "."
                              : "find the late rank: give every rank's trace to one coldtrace report.";
    case Cause::DeviceSlow:
      return clues.ran_long ? "none is needed if the work depends on its data. If not, watch nvidia-smi for "
                              "other processes and throttling."
                            : "look for other users of the GPU (nvidia-smi), and for a host callback or an "
                              "event that the stream waits for.";
    default:
      return detail.extra_call ? "keep " + call_name(finding) + " out of the loop: " + avoid_call(finding.api)
                               : look_further(detail, process.info);
  }
}

std::string remedy(const Finding& /*finding*/, const IdleWake& detail, const ProcessSummary& /*process*/) {
  const std::string warm =
      "launch an empty kernel more often than every " + format_time(detail.threshold) + " while idle";
  return detail.on_device
             ? warm + ", or lock the GPU's clock (nvidia-smi -i GPU -lgc MHZ). Both cost power." +
                   kLockedClocks
             : "if that latency matters, " + warm +
                   ", and poll instead of sleeping. Both cost power, and polling takes a core.";
}

std::string remedy(const Finding& finding, const HiddenSync& detail, const ProcessSummary& process) {
  if (finding.leading_cause() == Cause::Allocation) return keep_memory(process);
  if (finding.leading_cause() == Cause::PageableCopy) return pin_memory(process);
  if (detail.kind == CallKind::Query) return ask_less(call_name(finding));
  if (detail.kind == CallKind::Fill)
    return std::string("use cudaMemsetAsync, in the stream of the kernels that use the memory.") +
           kWaitForStream;
  return std::string("use cudaMemcpyAsync, in the stream of the kernels that use the data.") +
         kWaitForStream +
         " In another stream the copy can overlap other kernels, but needs cudaStreamWaitEvent to stay in "
         "order with those that use the data.";
}

}  // namespace coldtrace
