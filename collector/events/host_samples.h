// What the kernel, NVML and the agent's sampler say of a thread, its CPU or a GPU, over some time.
// The kinds, and the order of each one's fields, are stored in trace files. Add to them; change none.
#pragma once

#include <cstring>

#include "collector/events/events.h"

namespace coldtrace {

enum class HostSampleKind : uint8_t {
  Watched,
  Preempted,
  Blocked,
  RunDelay,
  Usage,
  Faults,
  StackSample,
  Preemptor,
  Placement,
  Throttled,
  CpuLoad,
  GpuQuery,
  GpuState,
  GilHolder,
  ProducerLoad,
  SamplerCost,
  NewThread,
  StartActivity,
  FileRead,
  DumpedThread,
  ThreadDump,
  TimedLaunch,
  Last = TimedLaunch,
};

struct HostSample {
  Nanos start = 0;
  Nanos end = 0;
  ThreadId thread = 0;  // 0 if it is about no one thread
  HostSampleKind kind = HostSampleKind::Watched;
  std::array<int64_t, 5> values{};  // one of the structs below, each field within [0, kLatestTime]

  template <typename Content>
  static HostSample of(Nanos start, Nanos end, ThreadId thread, const Content& content) {
    static_assert(sizeof content <= sizeof values);
    HostSample host_sample{start, end, thread, Content::kKind};
    if constexpr (!std::is_empty_v<Content>) std::memcpy(host_sample.values.data(), &content, sizeof content);
    return host_sample;
  }

  template <typename Content>
  Content as() const {
    Content content;
    std::memcpy(static_cast<void*>(&content), values.data(), sizeof content);
    return content;
  }
  bool operator==(const HostSample&) const = default;
};

// Shorter spells off the CPU are not recorded.
inline constexpr Nanos kShortestAbsence = 30 * kMicrosecond;

// How a blocked thread was waiting. None for a thread that was running, or ready to.
enum class Wait : uint8_t { None, Unknown, Timer, Signal, Input, Output, Lock, Child, Disk, Last = Disk };

// What a blocked thread was waiting for.
enum class WaitTarget : uint8_t {
  Unknown,
  Timer,
  Child,
  Lock,       // a mutex or a file lock
  Condition,  // a condition variable or semaphore: a queue, a future, a join, or a lock of Python's
  Gil,
  Pipe,
  Socket,
  Terminal,
  Disk,
  Device,
  Last = Device,
};

// Why a stack was sampled. Only the steady samples are spread evenly over time.
enum class SampleTrigger : uint8_t {
  CollectorGap,     // by the collector, in a long gap between calls
  Steady,           // by the agent, in a call or between calls
  Gap,              // by the agent, in a long gap between calls
  CollectorSteady,  // by the collector, of a thread that runs between calls: its native stack
  Last = CollectorSteady,
};

// What a thread does while its process starts up.
enum class Activity : uint8_t {
  Working,
  Waiting,
  StartingInterpreter,
  Importing,
  Reading,
  Compiling,
  Autotuning,
  JoiningPeers,
  Last = JoiningPeers,
};

namespace host_sample {

// In this time, the lack of a RunDelay or Faults sample means that there was nothing to tell.
struct Watched {
  static constexpr HostSampleKind kKind = HostSampleKind::Watched;
  int64_t with_switches = 0;  // and so does the lack of Preempted and Blocked
};

// Off the CPU, though it could have run.
struct Preempted {
  static constexpr HostSampleKind kKind = HostSampleKind::Preempted;
  int64_t cpu = 0;
};

// From when it gave up the CPU until it ran again.
struct Blocked {
  static constexpr HostSampleKind kKind = HostSampleKind::Blocked;
};

// The waits for a CPU that ended in this time. They may have begun before it.
struct RunDelay {
  static constexpr HostSampleKind kKind = HostSampleKind::RunDelay;
  Nanos delay = 0;
  int64_t cpu = 0;
};

// From one call that was slow, or came after a long gap, to the next. The agent takes these.
struct Usage {
  static constexpr HostSampleKind kKind = HostSampleKind::Usage;
  int64_t absent_us = 0;  // what the thread's processor clock missed, which includes stolen time
  int64_t kernel_us = 0;  // only as fine as the scheduler's tick
  int64_t sleeps = 0;
  int64_t preemptions = 0;
};

struct Faults {
  static constexpr HostSampleKind kKind = HostSampleKind::Faults;
  int64_t minor = 0;
  int64_t major = 0;  // for the disk, or for managed memory that was on the GPU
  int64_t huge = 0;   // of the minor ones, estimated from samples

  Nanos cost = 0;  // of a fault on this machine
};

// Where a thread was at one moment. A thread that stays blocked and makes no call is sampled for a second,
// and after that only if something changes.
struct StackSample {
  static constexpr HostSampleKind kKind = HostSampleKind::StackSample;
  int64_t stack = 0;
  int64_t wait = 0;         // a Wait
  int64_t trigger = 0;      // a SampleTrigger
  int64_t target = 0;       // a WaitTarget
  int64_t target_name = 0;  // of the child that it waits for or that writes the pipe; or a socket's protocol
};

// Who held the GIL that the thread was waiting for, at the moment of a StackSample.
struct GilHolder {
  static constexpr HostSampleKind kKind = HostSampleKind::GilHolder;
  int64_t thread = 0;
  int64_t stack = 0;
};

// The processor time of those who could end a thread's wait, between two samples that found it blocked in
// one gap. It ends at the moment of the second.
struct ProducerLoad {
  static constexpr HostSampleKind kKind = HostSampleKind::ProducerLoad;
  int64_t children = 0;  // live child processes, and theirs
  int64_t children_us = 0;
  int64_t threads_us = 0;  // of the process's other threads
};

// From a thread's start, to within 2 ms or so, until a StackSample that was taken before its first call.
struct NewThread {
  static constexpr HostSampleKind kKind = HostSampleKind::NewThread;
};

// The processor time of the agent's sampler, which runs on a thread of its own.
struct SamplerCost {
  static constexpr HostSampleKind kKind = HostSampleKind::SamplerCost;
  int64_t time_us = 0;
};

// Who had the CPU while the thread waited for it.
struct Preemptor {
  static constexpr HostSampleKind kKind = HostSampleKind::Preemptor;
  int64_t pid = 0;
  int64_t name = 0;
  int64_t measured = 0;
  int64_t is_tracer = 0;
  int64_t is_own = 0;  // another thread of the traced process
};

// Taken after a preemption.
struct Placement {
  static constexpr HostSampleKind kKind = HostSampleKind::Placement;
  int64_t allowed = 0;  // the name of its affinity mask, such as "0-3,8"
  int64_t has_spare = 0;
  int64_t spare = 0;  // the idlest CPU, if one was mostly idle
};

// A cgroup of the process ran out of its CPU quota.
struct Throttled {
  static constexpr HostSampleKind kKind = HostSampleKind::Throttled;
  Nanos time = 0;  // summed over CPUs
  Nanos quota = 0;
  Nanos period = 0;
  int64_t version = 0;  // of the cgroup
};

// Of the CPU that a thread was on, when something stood out.
struct CpuLoad {
  static constexpr HostSampleKind kKind = HostSampleKind::CpuLoad;
  int64_t cpu = 0;
  Nanos stolen = 0;
  Nanos in_interrupts = 0;
  int64_t interrupts = 0;
  int64_t usual_interrupts = 0;  // in as much time
};

// The collector was inside NVML.
struct GpuQuery {
  static constexpr HostSampleKind kKind = HostSampleKind::GpuQuery;
};

struct GpuState {
  static constexpr HostSampleKind kKind = HostSampleKind::GpuState;
  int64_t device = 0;
  int64_t processes = 0;  // 0 if NVML does not list them
  int64_t clock_mhz = 0;
  int64_t top_clock_mhz = 0;
  int64_t slowed_by = 0;  // NVML's mask of clock event reasons
};

// What the main thread did, as `record` saw it from outside: a run of samples that all said the same.
struct StartActivity {
  static constexpr HostSampleKind kKind = HostSampleKind::StartActivity;
  int64_t activity = 0;     // an Activity
  int64_t name = 0;         // of the package that was imported, or of the compiler
  int64_t is_uncached = 0;  // A cache of bytecode, or the compiler's, would have saved this work.
};

// Likewise: the process read files in bulk.
struct FileRead {
  static constexpr HostSampleKind kKind = HostSampleKind::FileRead;
  int64_t bytes = 0;
};

// One thread of the ThreadDump that follows. With an `api`, it starts when that call did.
struct DumpedThread {
  static constexpr HostSampleKind kKind = HostSampleKind::DumpedThread;
  int64_t stack = 0;
  int64_t api = 0;          // the GPU call that it is in
  int64_t target_name = 0;  // as in StackSample
  int64_t holder = 0;       // the thread that has the mutex or the GIL, or that it joins
  uint8_t wait = 0;         // a Wait
  uint8_t target = 0;       // a WaitTarget
  uint16_t flags = 0;       // of common/thread_dump.h, as are those below
  uint32_t unused = 0;
};

// What the whole process did, while its GPU work stood still. Dumps come ever more rarely while nothing
// changes, so each holds until the next one starts.
struct ThreadDump {
  static constexpr HostSampleKind kKind = HostSampleKind::ThreadDump;
  int64_t threads = 0;
  Nanos valid_for = 0;  // If no other has come by then, the process was stopped.
  int64_t children = 0;
  int64_t flags = 0;
};

// The time between two CUDA events around the thread's launch that began at this moment.
struct TimedLaunch {
  static constexpr HostSampleKind kKind = HostSampleKind::TimedLaunch;
  Nanos elapsed = 0;
  Nanos to_return = 0;  // on the host, from the first event until the launch returned
  Nanos to_event = 0;   // and from there until the second was recorded
};

}  // namespace host_sample

// True if it stands for one of the agent's records, and so counts among the events that were emitted.
inline bool is_agent_event(const HostSample& one) {
  if (one.kind != HostSampleKind::StackSample)
    return one.kind == HostSampleKind::Usage || one.kind >= HostSampleKind::DumpedThread;
  const int64_t trigger = one.as<host_sample::StackSample>().trigger;
  return trigger == static_cast<int64_t>(SampleTrigger::Steady) ||
         trigger == static_cast<int64_t>(SampleTrigger::Gap);
}

}  // namespace coldtrace
