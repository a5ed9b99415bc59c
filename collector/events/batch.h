// Events travel in batches, each from one process, together with what is needed to read them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "collector/events/host_samples.h"

namespace coldtrace {

using ProcessId = uint64_t;  // not a pid: those repeat, and differ between namespaces

struct Frame {
  std::string function;
  std::string file;  // or the binary, if `line` is 0
  uint32_t line = 0;
  uint64_t offset = 0;
  bool is_python = false;
  bool operator==(const Frame&) const = default;
};

// What a stack tells: the innermost place in the user's own code, if `file` is not empty.
struct Site {
  std::string function;
  std::string file;
  uint32_t line = 0;         // 0 if the binary has no line information; `file` is then the binary
  std::string runtime_call;  // the runtime call that a driver call served, if known
  uint64_t offset = 0;       // into that binary, if `line` is 0
  // What lies between the call and that place, innermost first and each once: libraries by file name
  // ("libcublas.so.13"), then Python files from their package down ("triton/runtime/jit.py"). For a
  // thread that waits inside PyTorch's process groups, their innermost function follows the libraries.
  std::vector<std::string> via;
  std::string phase;          // the NVTX range that the thread was in
  std::vector<Frame> frames;  // only in a thread dump: the native ones, innermost first, and then Python's
  bool operator==(const Site&) const = default;
};

// Such a name tells nothing that the line does not.
inline bool is_anonymous_function(std::string_view name) {
  return name == "operator()" || (name.starts_with('<') && name != "<module>");
}

struct Definitions {
  std::map<NameId, std::string> names;
  std::map<StackId, Site> sites;

  void add(const Definitions& more);
  // Empty if unknown.
  std::string name(NameId id) const;
  std::optional<Site> site(StackId id) const;
  // Even if it has no place. Null if there is none; otherwise valid for as long as this is.
  const Site* find_site(StackId id) const;
  std::string phase(StackId id) const;
  // The call as the program made it, as far as its stack tells.
  std::string call_name(NameId api, StackId stack) const;
  bool empty() const { return names.empty() && sites.empty(); }
  bool operator==(const Definitions&) const = default;
};

inline bool waits_for_every_stream(const std::string& api) {
  return api == "cudaDeviceSynchronize" || api == "cuCtxSynchronize";
}

enum class CopyDirection : uint8_t { Other, ToHost, ToDevice };

// By the name of the copy's subject, or else of its API.
inline CopyDirection direction_of_copy(std::string_view name) {
  if (name.find("DtoH") != name.npos || name.starts_with("clEnqueueRead")) return CopyDirection::ToHost;
  const bool uploads = name.find("HtoD") != name.npos || name.starts_with("clEnqueueWrite");
  return uploads ? CopyDirection::ToDevice : CopyDirection::Other;
}

struct Device {
  uint32_t ordinal = 0;
  std::string name;
  uint32_t major = 0;
  uint32_t minor = 0;
  bool operator==(const Device&) const = default;
};

inline std::string context_fact(uint32_t device) { return "context." + std::to_string(device); }

struct Launcher;

// A fact that the analysis adds.
inline constexpr std::string_view kCommunicatorRank = "communicator-rank";

struct ProcessInfo {
  uint32_t pid = 0;
  Nanos started_at = 0;
  Nanos started_at_realtime = 0;  // the same moment, since 1970
  std::string level;
  std::vector<Device> devices;
  // What docs/reference/trace-format.md lists, and allow-listed environment variables
  std::map<std::string, std::string> facts;
  // Each source that the trace lacks, with a code of proto/reasons.h or a sentence. Show it through
  // explain_unavailable().
  std::map<std::string, std::string> unavailable;
  // Each of these is 0 if it is not known.
  Nanos exec_at = 0;        // or the fork, for a process that has not called exec since
  Nanos exit_began_at = 0;  // when the program's own work ended, and its exit handlers began
  Nanos ended_at = 0;       // when it exited, was killed or was detached, as its state tells

  // Empty if unknown.
  std::string fact(const std::string& key) const;
  // Null if its variables show none.
  const Launcher* launcher() const;
  // By its launcher's variables, or else by its largest communicator. Empty if it has none.
  std::string rank() const;
  bool is_imported() const { return level == "imported"; }
  bool runs_python() const {
    return !fact("python-gc").empty() || !fact("script").empty() || fact("program").starts_with("python") ||
           fact("imported-from") == "the PyTorch profiler";
  }
  std::set<uint32_t> devices_with_context() const;
  // True for a CUDA program that listed OpenCL's devices, as MPI does, and made no queue.
  bool only_probed_opencl() const { return fact("opencl") == "unknown" && !devices_with_context().empty(); }
  // Its PCI address, if it has a context.
  std::string address_of(uint32_t device) const { return fact(context_fact(device)); }
  // Since 1970.
  Nanos time_of_day(Nanos time) const;
  bool operator==(const ProcessInfo&) const = default;
};

// Empty if it has none, or that is no number.
std::optional<uint32_t> rank_of(const ProcessInfo& info);
// Likewise, by its launcher's variables alone.
std::optional<uint32_t> job_size_of(const ProcessInfo& info);

struct CallInFlight {
  ThreadId thread = 0;
  NameId api = 0;
  Nanos since = 0;
  bool operator==(const CallInFlight&) const = default;
};

enum class ProcessState : uint8_t {
  Running,
  Exited,    // everything was handed over
  Vanished,  // killed, crashed or replaced by exec
  Corrupt,   // its shared memory stopped making sense
  Detached,  // recording was ended on purpose, and the process went on
  Last = Detached,
};

struct ProcessStatus {
  ProcessState state = ProcessState::Running;
  uint64_t emitted = 0;
  uint64_t dropped = 0;
  std::vector<CallInFlight> in_flight;

  // For a process that goes on, and so is nearly always in some call.
  void keep_only_long_calls(Nanos now);
  bool operator==(const ProcessStatus&) const = default;
};

struct Batch {
  ProcessId process = 0;
  // Calls that ended before this are in this batch or an earlier one. Device work and spans lag.
  Nanos complete_until = 0;
  ProcessStatus status;
  std::optional<ProcessInfo> info;  // replaces any earlier one
  Definitions definitions;          // may come before or after the events that use them
  std::vector<Call> calls;          // in order of their end within each thread
  std::vector<DeviceOp> device_ops;
  std::vector<Span> spans;
  std::vector<HostSample> host_samples;  // roughly in order

  // Takes in all of a later batch but its events.
  void catch_up_with(const Batch& later);
  // Without the samples, most of which are not the agent's.
  size_t size() const { return calls.size() + device_ops.size() + spans.size(); }
  bool operator==(const Batch&) const = default;
};

}  // namespace coldtrace
