// The one event model: what ingest and the trace file produce, and what analysis reads.
// The numeric values of the kinds and flags are stored in trace files. Add to them; change none.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace coldtrace {

using Nanos = int64_t;  // a time on CLOCK_MONOTONIC, or a length of time
inline constexpr Nanos kMicrosecond = 1000;
inline constexpr Nanos kMillisecond = 1000 * kMicrosecond;
inline constexpr Nanos kSecond = 1000 * kMillisecond;
// Sources keep every time within [0, kLatestTime], so that no sum of a few can overflow.
inline constexpr Nanos kLatestTime = Nanos{1} << 59;

// Ids hold within one process, and 0 means none.
using NameId = uint32_t;
using StackId = uint32_t;
using ThreadId = uint32_t;

enum class CallKind : uint8_t {
  Other,
  Init,
  Context,
  ModuleLoad,
  FunctionLoad,
  Launch,
  GraphLaunch,
  Copy,
  Fill,
  Alloc,
  Sync,
  Poll,
  GraphSetup,
  Timing,        // reads the time between two events
  Query,         // asks the driver for something that it may be slow to find
  Node,          // no call, but a node of a graph: see Call::graph
  EventRecord,   // `event` now stands for the work that is in `stream`
  StreamWait,    // later work in `stream` waits for `event`, as last recorded
  HostFunction,  // puts a function of the host's into `stream`
  Resource,  // makes, maps, moves or destroys something of the driver's, such as a stream or an IPC handle
  Last = Resource,
};

// Work in the legacy default stream waits for all blocking streams of its context, and they wait for it.
enum class StreamKind : uint8_t {
  None,       // The call has no stream, or the trace does not tell.
  Legacy,     // the default stream that all threads share
  PerThread,  // the calling thread's own default stream, which is a blocking one
  Blocking,
  NonBlocking,
  Unknown,  // one that the program made, with flags that were not seen
  Last = Unknown,
};

struct LaunchShape {
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t shared_bytes = 0;

  double blocks() const { return static_cast<double>(grid[0]) * grid[1] * grid[2]; }
  double threads() const { return blocks() * block[0] * block[1] * block[2]; }
  bool operator==(const LaunchShape&) const = default;
};

inline constexpr uint32_t kFullAlignment = 256;

// A kernel argument that points into a real allocation, short of full alignment.
struct PointerArgument {
  uint16_t argument = 0;
  uint16_t byte = 0;                   // where the pointer lies within the argument
  uint8_t offset = 0;                  // the address modulo kFullAlignment
  std::optional<uint64_t> from_start;  // of its allocation, in bytes

  uint32_t alignment() const { return offset == 0 ? kFullAlignment : offset & -offset; }
  bool operator==(const PointerArgument&) const = default;
};

inline uint32_t lowest_alignment(const std::vector<PointerArgument>& pointers) {
  uint32_t lowest = kFullAlignment;
  for (const PointerArgument& pointer : pointers)
    lowest = pointer.alignment() < lowest ? pointer.alignment() : lowest;
  return lowest;
}

// Of Call::scalars, the part that depends on the first argument alone.
constexpr uint32_t first_argument_digest(uint32_t scalars) { return scalars >> 16; }

struct Call {
  enum Flag : uint8_t {
    kNested = 1,             // made inside the thread's next call that lacks this flag
    kRuntime = 2,            // a call of the runtime, which the driver's calls serve
    kBlocking = 4,           // a copy that waits for the device
    kFirst = 8,              // the first launch of this kernel in its context, or first use of this call
    kArgumentsChecked = 16,  // `pointers` and `scalars` are meaningful
    kManaged = 32,           // an allocation of managed memory
    kMayStartCuda = 64,      // slow, before any GPU work, and from a source that cannot see inside it
    kTimed = 128,            // a launch for which a TimedLaunch sample may follow
  };

  Nanos start = 0;
  Nanos end = 0;
  ThreadId thread = 0;
  uint32_t correlation = 0;  // shared with the device work that it submitted; 0 if that is not recorded
  NameId api = 0;
  CallKind kind = CallKind::Other;
  uint8_t flags = 0;
  uint16_t result = 0;  // 0 is success
  NameId subject = 0;   // the kernel launched, the binary loaded, or the driver call that did a copy
  StackId stack = 0;
  uint32_t repeats = 0;  // failed polls, back to back, that were aggregated into this one
  uint32_t scalars = 0;  // a digest of a launch's other arguments: equal ones suggest equal work
  uint64_t bytes = 0;
  LaunchShape shape;
  // The executable graph that is launched, or that a Node belongs to; 0 for a node of a graph that is
  // still being built. A Node is like a launch that takes no time, and has no subject if it is no kernel.
  // One with kFirst begins a new description of the graph, of `bytes` nodes in the driver's order, which
  // all have that number; with 0, the graph is unknown from there on. Any other Node replaces one node.
  uint32_t graph = 0;
  uint32_t node = 0;  // 0 for the same as in the description before
  // Streams and events are numbered from 1, and a destroyed one's number may be reused. A default stream may
  // have 0. DeviceOp::stream counts differently; `correlation` ties the two. A Sync or Poll waits for its
  // event or stream, and one with neither for the whole context.
  uint32_t stream = 0;
  uint32_t event = 0;
  StreamKind stream_kind = StreamKind::None;
  std::vector<PointerArgument> pointers;

  bool has(Flag flag) const { return (flags & flag) != 0; }
  Nanos duration() const { return end - start; }
  bool runs_kernels() const { return kind == CallKind::Launch || kind == CallKind::GraphLaunch; }
  bool submits_work() const {
    return result == 0 && (runs_kernels() || kind == CallKind::Copy || kind == CallKind::Fill);
  }
  // A thread that is only waiting makes the others too.
  bool shows_progress() const {
    return result == 0 && kind != CallKind::Other && kind != CallKind::Poll && kind <= CallKind::GraphSetup;
  }
  bool only_orders_work() const { return kind >= CallKind::EventRecord && kind <= CallKind::HostFunction; }
  bool completes_wait() const {
    return result == 0 && (kind == CallKind::Sync || kind == CallKind::Poll || has(kBlocking));
  }
  bool operator==(const Call&) const = default;
};

enum class DeviceOpKind : uint8_t { Kernel, Copy, Fill, Graph, Last = Graph };

struct DeviceOp {
  Nanos start = 0;
  Nanos end = 0;
  uint32_t correlation = 0;
  DeviceOpKind kind = DeviceOpKind::Kernel;
  NameId name = 0;
  uint32_t device = 0;
  uint32_t stream = 0;
  uint64_t bytes = 0;
  bool pageable = false;  // a copy to or from host memory that is not pinned
  uint32_t node = 0;  // for a kernel in a graph: from 1, and rising in the order of the graph's description
  // From queued to handed to the device, and from there to `start`. Both are 0 if the runtime does not tell.
  Nanos before_submit = 0;
  Nanos before_start = 0;
  bool operator==(const DeviceOp&) const = default;
};

enum class SpanKind : uint8_t {
  Tracer,       // the tracer's own work on that thread
  TracerFlush,  // the tracer collecting device records, which can hold up any thread's calls
  JitCompile,
  JitCacheLoad,
  JitCacheStore,
  ModuleLoad,
  FunctionLoad,
  QueueFull,
  Range,           // an NVTX range; the subject is its name
  Mark,            // an NVTX mark, or the first opening of a range of that name
  Ran,             // outside any call, the thread mostly ran; the subject is its Python stack at the end
  Slept,           // or mostly did not; it stayed so until its next call, or span of these two kinds
  LibraryLoad,     // dlopen; the subject is the library's name
  StackGrowth,     // a launch raised the stack limit; the subject is the new one, in bytes
  PythonGc,        // a garbage collection; the subject is its generation
  HostCompile,     // a call that compiles source code
  RangeBegin,      // takes no time; if the range ends, a Range with the same start and subject follows
  Collective,      // a call of NCCL; the subject is its name, `id` its communicator, and `value` its bytes
  Communicator,    // NCCL made or destroyed communicator `id`; `value` is its size << 32 | our rank, or 0
  Fork,            // before cuInit; it takes no time
  VariableChange,  // likewise; the subject is the name of a CUDA_ variable that was set or unset
  // GPU code that is part of a binary was loaded for the first time. It takes no time. The subject is the
  // binary's file name, empty for the program; `text` is its build id, `value` the code's offset, and `id`
  // stands for the code.
  CodeImage,
  KernelLookup,  // The program asked for the kernel of that name in code `id`. It takes no time.
  // Takes no time. It comes before a Collective that is unlike those before it, in case that never returns.
  CollectiveBegin,
  Last = CollectiveBegin,
};

// What went on inside or between a thread's calls.
struct Span {
  enum Flag : uint8_t {
    kHasId = 1,      // A range or mark has an integer payload, in `id`.
    kAnyThread = 2,  // A range that need not nest. Its RangeBegin and its Range may be on different threads.
    kIsModule = 4,   // The code of a CodeImage was loaded as a module, and not as a library.
  };

  Nanos start = 0;
  Nanos end = 0;
  ThreadId thread = 0;
  SpanKind kind = SpanKind::Tracer;
  uint32_t subject = 0;
  uint8_t flags = 0;
  uint64_t id = 0;
  uint64_t value = 0;
  std::string text;  // a range's or mark's own name, if the subject is only its pattern, such as "request #"
  // Of a collective: its number among its communicator's, from 1, or 0 if it has none. The stack is that of
  // the first time that the thread made this call after the same two others.
  uint64_t sequence = 0;
  StackId stack = 0;

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool is_annotation() const {
    return kind == SpanKind::Range || kind == SpanKind::RangeBegin || kind == SpanKind::Mark;
  }
  bool has_name() const {
    return is_annotation() || kind == SpanKind::LibraryLoad || kind == SpanKind::Collective ||
           kind == SpanKind::Communicator || kind >= SpanKind::VariableChange;
  }
  bool is_collective() const { return kind == SpanKind::Collective || kind == SpanKind::CollectiveBegin; }
  bool has_stack() const { return kind == SpanKind::Ran || kind == SpanKind::Slept; }
  bool operator==(const Span&) const = default;
};

}  // namespace coldtrace
