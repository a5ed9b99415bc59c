// The causes of lost time, and their traits.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "collector/events/events.h"

namespace coldtrace {

// What a step's time goes to.
enum class Category : uint8_t {
  Gpu,
  Copy,
  Collective,
  Launch,
  Host,
  Input,
  Blocked,
  Preempted,
  Init,
  Tracer,
  Unknown
};
inline constexpr auto kCategoryNames =
    std::to_array<std::string_view>({"gpu", "copy", "collective", "launch", "host", "input", "blocked",
                                     "preempted", "init", "tracer", "unknown"});

// In the order of kCauseTable.
enum class Cause : uint8_t {
  DriverInit,
  ContextCreate,
  ModuleLoad,
  FunctionLoad,
  PtxJit,
  HostCompile,
  Autotune,
  LibraryInit,
  StackGrowth,
  DeviceRuntime,
  GraphSetup,
  Preempted,
  Interrupts,
  CpuQuota,
  PageFaults,
  PythonGc,
  PythonGil,
  ChildProcess,
  HostBusy,
  HostBlocked,
  HostCold,
  Allocation,
  OutOfMemory,
  PageableCopy,
  QueueFull,
  OtherThread,
  SlowCall,
  GpuShared,
  GpuClocks,
  ManagedMemory,
  PeerWait,
  StreamWait,
  DeviceSlow,
  InputWait,
  LaunchBound,
  FrequentSync,
  HostBound,
  GpuBound,
  CollectiveBound,
  LateRank,
  DeviceStuck,
  CollectiveMismatch,
  Queued,
  MoreWork,
  PointerOffset,
  FallbackKernel,
  MisalignedAccess,
  Tracer,
  Unknown
};
inline constexpr size_t kCauses = static_cast<size_t>(Cause::Unknown) + 1;

struct CauseTraits {
  enum Flag : uint8_t {
    kInterrupts = 1,   // It takes the thread from its work, wherever that is, so the place says nothing.
    kVague = 2,        // The ordinary noise of a machine looks like this too.
    kUnexplained = 4,  // It says where the time went, but not why.
    kOneFix = 8,       // All its stalls in a process are one trouble.
    kOwnLine = 16,     // A stack sample shows the line that causes it.
  };

  std::string_view name;
  Category category;
  int flags = 0;

  bool has(Flag flag) const { return (flags & flag) != 0; }
};

inline const CauseTraits& traits_of(Cause cause) {
  using enum CauseTraits::Flag;
  using enum Category;
  static constexpr auto kCauseTable = std::to_array<CauseTraits>({
      {"driver-init", Init},
      {"context-create", Init},
      {"module-load", Init},
      {"function-load", Init},
      {"ptx-jit", Init},
      {"host-compile", Init},
      {"autotune", Init},
      {"library-init", Init},
      {"stack-growth", Init},
      {"device-runtime", Init},
      {"graph-setup", Init},
      {"preempted", Preempted, kInterrupts},
      {"interrupts", Preempted, kInterrupts | kVague},
      {"cpu-quota", Preempted, kInterrupts | kOneFix},
      {"page-faults", Host, kVague | kOwnLine},
      {"python-gc", Host, kInterrupts | kOneFix | kOwnLine},
      {"python-gil", Blocked, kInterrupts | kOneFix | kOwnLine},
      {"child-process", Blocked, kOwnLine},
      {"host-busy", Host, kVague | kOwnLine},
      {"host-blocked", Blocked, kOwnLine},
      {"host-cold", Launch},
      {"allocation", Host, kOneFix},
      {"out-of-memory", Host, kOneFix},
      {"pageable-copy", Copy, kVague},
      {"queue-full", Gpu},
      {"other-thread", Blocked},
      {"slow-call", Launch, kVague | kUnexplained},
      {"gpu-shared", Gpu, kInterrupts},
      {"gpu-clocks", Gpu, kInterrupts},
      {"managed-memory", Copy},
      {"peer-wait", Collective, kOneFix},
      {"stream-wait", Gpu, kOneFix},
      {"device-slow", Gpu, kVague | kUnexplained},
      {"input-wait", Input},
      {"launch-bound", Launch},
      {"frequent-sync", Launch},
      {"host-bound", Host},
      {"gpu-bound", Gpu},
      {"collective-bound", Collective},
      {"late-rank", Collective},
      {"device-stuck", Gpu},
      {"collective-mismatch", Collective},
      {"queued", Blocked},
      {"more-work", Gpu},
      {"pointer-offset", Gpu},
      {"fallback-kernel", Gpu},
      {"misaligned-access", Gpu},
      {"tracer", Tracer},
      {"unknown", Unknown, kVague | kUnexplained},
  });
  static_assert(kCauseTable.size() == kCauses);
  return kCauseTable[static_cast<size_t>(cause)];
}

inline bool occurs_anywhere(Cause cause) { return traits_of(cause).has(CauseTraits::kInterrupts); }

// Never part of a loop's own work, however often it comes.
inline bool is_stall_by_nature(Cause cause) {
  return occurs_anywhere(cause) && !traits_of(cause).has(CauseTraits::kVague);
}

struct CauseShare {
  Cause cause = Cause::Unknown;
  Nanos time = 0;
  bool measured = false;  // or else inferred
};

// The first but for the tracer, if there is another.
inline Cause leading_cause(const std::vector<CauseShare>& largest_first) {
  for (const CauseShare& share : largest_first) {
    if (share.cause != Cause::Tracer) return share.cause;
  }
  return Cause::Tracer;
}

}  // namespace coldtrace
