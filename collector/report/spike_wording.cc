#include "collector/report/spike_wording.h"

#include <fmt/format.h>

#include "collector/report/kernel_name.h"
#include "collector/report/plain_text.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

std::string describe(const Period& period) {
  std::string steps = period.steps ? format_number(*period.steps) + " steps" : "";
  if (!period.time) return steps;
  return format_time(*period.time) + (period.steps ? " (" + steps + ")" : "");
}

std::string preemption(const NamedEvidence& evidence) {
  const Evidence& observed = evidence.observed;
  std::string text = "thread preempted";
  if (observed.cpu) text += fmt::format(" on CPU {}", *observed.cpu);
  if (const std::string preemptor = preemptor_of(evidence); observed.preemptor && !preemptor.empty())
    text += (observed.preemptor->measured != 0 ? " by " : ", likely by ") + preemptor;
  if (!evidence.allowed_cpus.empty()) text += "; its affinity is " + evidence.allowed_cpus;
  return text;
}

std::string interruption(const Evidence& observed) {
  std::string text = "the thread kept its CPU, but the hypervisor or interrupts had the use of it";
  if (!observed.load) return text;
  return text + fmt::format("; around then CPU {} had {} stolen, and spent {} on {} interrupts",
                            observed.load->cpu, format_time(observed.load->stolen),
                            format_time(observed.load->in_interrupts),
                            format_count(observed.load->interrupts));
}

std::string place_text(const Finding& finding, const NamedEvidence& evidence) {
  std::string text = evidence.library.empty() ? "" : " in " + evidence.library;
  if (evidence.where) text += (text.empty() ? " in " : ", from ") + place_of(*evidence.where);
  return text + (text.empty() ? " before " : ", before ") + call_name(finding);
}

std::string_view waiting(Wait wait) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"blocked", "blocked", "asleep", "waiting for another thread", "waiting for input",
       "blocked in a write", "waiting for a lock", "waiting for a child process", "waiting for the disk"});
  static_assert(kWords.size() == static_cast<size_t>(Wait::Last) + 1);
  return kWords[static_cast<size_t>(wait)];
}

std::string clocks(const std::optional<host_sample::GpuState>& gpu) {
  if (!gpu) return "the GPU's clock was low";
  constexpr auto kReasons =
      std::to_array<std::pair<int64_t, std::string_view>>({{0x60, ", for heat"},
                                                           {0x84, ", for its power limit"},
                                                           {0x8, ", by a hardware slowdown"},
                                                           {0x2, ", by a clock setting"},
                                                           {0x1, ", for being idle"}});
  const auto* reason =
      std::ranges::find_if(kReasons, [&](const auto& one) { return (gpu->slowed_by & one.first) != 0; });
  return fmt::format("the GPU's clock was down to {} of {} MHz{}", gpu->clock_mhz, gpu->top_clock_mhz,
                     reason != kReasons.end() ? reason->second : "");
}

std::string device_delay(const Finding& finding, const Spike& detail) {
  if (detail.without_device_times) return "waits for the GPU took longer";
  if (!detail.evidence.observed.ran_long) return "work waited to start on the GPU";
  return (finding.kernel.empty() || detail.shift ? "the same work" : short_kernel_name(finding.kernel)) +
         " ran longer on the GPU";
}

std::string unexplained(const Finding& finding, const Spike& detail) {
  if (detail.shift)
    return detail.without_device_times ? "cause unknown; level full would tell the host from the GPU"
                                       : "on the host, not the GPU; cause unknown";
  const std::string where = std::string(finding.count > 1 ? "mostly " : "") +
                            (detail.between_calls ? "on the host before " : "inside ") + call_name(finding);
  if (detail.without_device_times)
    return where + "; cause unknown, and level full would tell whether the GPU was busy";
  return where + (detail.between_calls ? ", with the GPU idle" : ", with none of its work on the GPU") +
         "; cause unknown";
}

}  // namespace

std::string preemptor_of(const NamedEvidence& evidence) {
  const std::optional<host_sample::Preemptor>& preemptor = evidence.observed.preemptor;
  if (!preemptor || preemptor->pid == 0) return {};
  if (preemptor->is_own != 0) return fmt::format("this process's thread \"{}\"", evidence.preemptor_name);
  return evidence.preemptor_name.empty()
             ? fmt::format("pid {}", preemptor->pid)
             : fmt::format("{} (pid {})", evidence.preemptor_name, preemptor->pid);
}

std::string peer_name(const Peer& peer) {
  return peer.rank ? fmt::format("rank {} (pid {})", *peer.rank, peer.pid) : fmt::format("pid {}", peer.pid);
}

std::string title(const Finding& finding, const Spike& detail) {
  if (detail.read_back) {
    return fmt::format(
        "{} of {} in {} copies, as for a checkpoint, took {}{}{}",
        finding.count > 1 ? fmt::format("Pauses: {} read-backs", finding.count) : "Pause: a read-back",
        format_bytes(detail.read_back->bytes), format_count(detail.read_back->copies),
        finding.count > 1 ? "up to " : "", format_time(finding.worst),
        detail.period ? ", every " + describe(*detail.period) : "");
  }
  const std::string what =
      detail.in_steps ? counted(finding.count, "step", "steps") : counted(finding.count, "call", "calls");
  const std::string usual = format_time(finding.typical.value_or(0));
  if (detail.shift)
    return fmt::format("Lasting shift: {} took {} instead of {}", what, format_time(detail.shift->level),
                       usual);
  const std::string story = fmt::format("{} took {}{} instead of {}", what, finding.count > 1 ? "up to " : "",
                                        format_time(finding.worst), usual);
  if (detail.is_noise) return "Noise: " + story;
  if (detail.period) return fmt::format("Periodic spike: {}, every {}", story, describe(*detail.period));
  if (!finding.causes.empty() && finding.causes[0].cause == Cause::Tracer) return "Tracing cost: " + story;
  constexpr uint64_t kEnoughToTell = 8;
  if (finding.count == 1) return "Spike: " + story;
  return "Spikes: " + story + (finding.count >= kEnoughToTell ? ", with no period" : "");
}

std::string title(const Finding& finding, const IdleWake& detail) {
  return fmt::format("Idle wake: after a pause of {} or more, {} takes up to {} instead of {}",
                     format_time(detail.threshold), detail.on_device ? "the GPU's work" : call_name(finding),
                     format_time(finding.worst), format_time(finding.typical.value_or(0)));
}

std::string title(const Finding& finding, const HiddenSync& detail) {
  std::string calls = call_name(finding);
  for (const std::string& api : detail.other_apis) calls += " and " + api;
  return fmt::format("Hidden sync: {} in {}, {:.0f}% of each step", format_time(finding.typical.value_or(0)),
                     calls, 100 * detail.share);
}

std::string evidence(const Finding& finding, const Spike& detail, Cause cause) {
  const NamedEvidence& found = detail.evidence;
  const Evidence& observed = found.observed;
  const bool leads = cause == finding.leading_cause();
  const std::string call = leads ? call_name(finding) : "a call";
  if (detail.read_back) {
    if (cause == Cause::HostBusy) return "thread busy between the copies, and around them";
    if (cause == Cause::HostBlocked) return "thread " + std::string(waiting(observed.wait));
    if (cause == Cause::PageableCopy) return "the copies, which the driver stages for pageable memory";
    if (cause == Cause::SlowCall) return "waiting for the copies";
  }
  switch (cause) {
    case Cause::Preempted:
      return preemption(found);
    case Cause::Interrupts:
      return interruption(observed);
    case Cause::CpuQuota:
      return !observed.quota
                 ? "throttled by a cgroup's CPU quota"
                 : fmt::format("throttled by a cgroup's CPU quota of {} in every {}",
                               format_time(observed.quota->quota), format_time(observed.quota->period));
    case Cause::PageFaults:
      if (!leads) return "page faults";
      return (observed.major_faults > 0 ? counted(observed.major_faults, "page", "pages") + " read from disk"
                                        : counted(observed.minor_faults, "page fault", "page faults")) +
             (finding.count > 1 ? " in the worst," : "") +
             (detail.between_calls ? place_text(finding, found) : " inside " + call);
    case Cause::PythonGc:
      return "Python's garbage collector" +
             (observed.generation ? fmt::format(", up to generation {}", *observed.generation) : "");
    case Cause::PythonGil:
      return "waiting for Python's GIL" +
             (observed.other_thread != 0 ? fmt::format(", which thread {} held", observed.other_thread)
                                         : "") +
             (leads && found.where ? " in " + place_of(*found.where) : "");
    case Cause::ChildProcess:
      return "waiting for " + (found.child.empty() ? "a child process" : "the child process " + found.child) +
             (leads && found.where ? ", in " + place_of(*found.where) : "");
    case Cause::OutOfMemory:
      return "an allocation failed, so the allocator freed its cache and tried again";
    case Cause::StreamWait:
      return "work waited for another stream's" +
             (found.other_api.empty() ? "" : ", up to a " + found.other_api) +
             (found.other_site ? " at " + place_of(*found.other_site) : "");
    case Cause::HostBusy:
      return "thread busy" + (leads ? place_text(finding, found) : " between calls");
    case Cause::HostBlocked:
      return leads ? "thread " + std::string(waiting(observed.wait)) + place_text(finding, found)
                   : "thread blocked between calls";
    case Cause::Allocation:
      return leads ? "getting or freeing memory, mostly in " + call +
                         (detail.extra_call ? ", which the typical step does not call" : "")
                   : "getting or freeing memory";
    case Cause::PageableCopy:
      return "the driver staging pageable memory in " + call;
    case Cause::QueueFull:
      return "the launch queue was full, so " + call + " waited for room" +
             (detail.without_device_times ? "" : " while the GPU stayed busy");
    case Cause::OtherThread:
      if (found.other_api.empty()) return "held up by another thread's call";
      return fmt::format("held up by {} on thread {}{}", found.other_api, observed.other_thread,
                         found.other_site ? ", at " + place_of(*found.other_site) : "");
    case Cause::SlowCall:
      return std::string(leads && observed.slept_in_call ? "blocked" : "running") + " inside " + call +
             (detail.extra_call ? ", which the typical step does not call" : ", with no sign of why");
    case Cause::GpuShared:
      return device_delay(finding, detail) + ", which " +
             (observed.gpu ? counted(observed.gpu->processes - 1, "other process was", "other processes were")
                           : "another process was") +
             " using";
    case Cause::GpuClocks:
      return device_delay(finding, detail) + "; " + clocks(observed.gpu);
    case Cause::ManagedMemory:
      return "managed memory moving between the host and the GPU, a fault at a time";
    case Cause::PeerWait:
      return (leads && !detail.between_calls ? short_kernel_name(finding.kernel) : "a collective") +
             " waited for " + (detail.late_peer ? peer_name(*detail.late_peer) : "a rank that was late");
    case Cause::DeviceSlow:
      return device_delay(finding, detail) + ", with no sign of why";
    default:
      return leads ? unexplained(finding, detail) : "cause unknown";
  }
}

std::string evidence(const Finding& finding, const IdleWake& detail, Cause cause) {
  const std::string after = "after " + counted(finding.count, "pause", "pauses") + ", ";
  if (cause == Cause::HostCold)
    return after + "the call itself was slower: the CPU's caches and clock had gone cold";
  return after + (cause == Cause::GpuClocks ? clocks(detail.gpu)
                                            : "the same work started later or ran longer on the GPU");
}

std::string evidence(const Finding& finding, const HiddenSync& detail, Cause cause) {
  std::string text = "the driver is slow to answer";
  if (cause == Cause::Allocation) text = "memory is allocated or freed";
  if (cause == Cause::PageableCopy)
    text = "the driver stages " + (detail.bytes != 0 ? format_bytes(detail.bytes) + " of " : "") +
           "pageable memory before it returns";
  if (cause == Cause::SlowCall && detail.kind == CallKind::Copy)
    text = "the thread waits for a synchronous copy";
  if (detail.kind == CallKind::Fill) text = "the thread waits for a synchronous memset";
  text += ", in " + counted(finding.count, "step", "steps");
  if (detail.waited >= finding.typical.value_or(0) / 4)
    text += "; it also waits " + format_time(detail.waited) + " a step for earlier work";
  return text;
}

std::vector<std::string> notes(const Finding& finding, const Spike& detail, const ProcessSummary& process) {
  std::vector<std::string> lines;
  if (const std::optional<Spike::Shifted>& shift = detail.shift) {
    lines.push_back(
        fmt::format("It began at {}, {} into the run, and lasted {}{}.",
                    format_time_of_day(process.info.time_of_day(finding.first_at)),
                    format_time(finding.first_at - process.first_at),
                    shift->to_the_end && shift->times == 1 ? "to the end" : format_time(shift->lasted),
                    shift->times > 1 ? fmt::format(" in {} spells", shift->times) : ""));
  }
  if (detail.peers_held > 0)
    lines.push_back(counted(detail.peers_held, "other rank", "other ranks") + " waited for this one.");
  return lines;
}

std::vector<std::string> notes(const IdleWake& detail) {
  constexpr size_t kMaxShown = 5;
  const size_t shown = std::min(detail.curve.size(), kMaxShown);
  std::string host;
  std::string device;
  for (size_t index = 0; index < shown; ++index) {
    const IdleWake::Point& point =
        detail.curve[index * (detail.curve.size() - 1) / std::max<size_t>(shown - 1, 1)];
    const std::string after = point.pause == 0 ? " with no pause" : " after " + format_time(point.pause);
    host += (index == 0 ? "Host: " : ", ") + format_time(point.call) + after;
    device += (index == 0 ? "GPU: " : ", ") + format_time(point.device) + after;
  }
  if (detail.curve.front().device == 0) return {host + "."};
  return {host + ".", device + "."};
}

}  // namespace coldtrace
