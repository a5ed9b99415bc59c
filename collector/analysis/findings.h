// What analysis concludes: facts only. report/ puts them into words.
#pragma once

#include <set>
#include <variant>

#include "collector/events/batch.h"

namespace coldtrace {

enum class Severity { Info, Warning, Error };

enum class Cause {
  DriverInit,
  ContextCreate,
  ModuleLoad,
  FunctionLoad,
  PtxJit,
  PointerOffset,
  Tracer,
  Unknown
};
inline constexpr size_t kCauses = static_cast<size_t>(Cause::Unknown) + 1;

struct CauseShare {
  Cause cause = Cause::Unknown;
  Nanos time = 0;
  bool measured = false;  // or else inferred
};

struct FirstCall {
  std::string binary;  // whose code was loaded, if known
  bool jit_cache_hit = false;
};

struct Period {
  std::optional<Nanos> time;
  std::optional<double> steps;
};

struct Spike {
  std::optional<Period> period;
  bool in_steps = false;       // or else in calls outside any loop
  bool between_calls = false;  // most of the time went just before the finding's call, not inside it
  bool extra_call = false;     // the call is one that the typical step lacks
  bool without_device_times = false;
};

struct AlignmentClass {
  uint32_t alignment = 0;
  uint64_t launches = 0;
  Nanos time = 0;  // the median
  double slowdown = 0;
};

struct Misaligned {
  std::vector<PointerArgument> pointers;  // in the worst launches
  std::vector<AlignmentClass> classes;    // slowest first; empty if there was nothing to compare
  AlignmentClass best;                    // what they were compared with
  bool measured = false;                  // the comparison was of like with like
  bool without_device_times = false;      // so times are from a launch to the end of the wait for it
  uint64_t launches = 0;                  // of the kernel, aligned or not
  double share = 0;                       // of the device time or, without device times, of all launches
};

struct Finding {
  std::variant<FirstCall, Spike, Misaligned> detail;
  Severity severity = Severity::Info;
  size_t process = 0;  // an index into Report::processes
  std::optional<uint32_t> device;
  std::string api;
  std::string kernel;  // as the binary names it
  std::optional<Site> site;
  std::string phase;  // the NVTX range, if any
  uint64_t count = 0;
  Nanos lost = 0;  // the causes add up to this
  Nanos worst = 0;
  std::optional<Nanos> typical;
  Nanos first_at = 0;
  bool after_warmup = false;
  std::vector<CauseShare> causes;  // largest first
};

struct StepSummary {
  uint64_t count = 0;
  Nanos p50 = 0;
  Nanos p99 = 0;
  Nanos p999 = 0;
  Nanos worst = 0;
};

struct OpenCall {
  ThreadId thread = 0;
  std::string api;
  Nanos since = 0;
};

struct ProcessSummary {
  ProcessInfo info;
  ProcessState state = ProcessState::Running;
  Nanos first_at = kLatestTime;
  Nanos last_at = 0;
  uint64_t events = 0;  // a folded poll counts as all the calls in it
  uint64_t emitted = 0;
  uint64_t dropped = 0;
  uint64_t late = 0;             // events that came after analysis had moved past their time
  uint64_t spikes_left_out = 0;  // the smallest, when there were too many to keep
  uint64_t launches = 0;
  uint64_t kernels = 0;
  uint64_t graphs = 0;
  std::set<uint32_t> devices_used;
  std::vector<OpenCall> in_flight;  // when the trace ended
  std::optional<StepSummary> steps;
  std::optional<Nanos> warm_since;  // when warm-up ended, if it did
};

struct Report {
  std::vector<ProcessSummary> processes;
  std::vector<Finding> findings;        // by time lost
  std::vector<std::string> file_flaws;  // set by whoever read the file
};

}  // namespace coldtrace
