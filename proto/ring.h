// The shared memory between one traced process (the agent) and its collector.
//
//   Region
//   +--------+-----------+------------+---------------+----------+-------------+
//   | Header | Writer[N] | free queue | Allocation[N] | Chunk[N] | definitions |
//   +--------+-----------+------------+---------------+----------+-------------+
//
// Each thread owns a Writer and appends records to a chain of chunks. It takes chunks from the free
// queue, and the collector returns those that it has read. With no chunk free, the record is dropped
// and counted. Everything else here can be read again at any time, so only events are ever lost.
//
// The agent creates the region as a sealed memfd and passes it in a Hello. One collector at a time
// reads the rings: the one that holds a POSIX lock on that file. Either side may die or scribble, so
// both check every index that they read. Times are nanoseconds of the agent's CLOCK_MONOTONIC.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace coldtrace::ring {

inline constexpr uint64_t kMagic = 0x474e4952444c4f43;  // "COLDRING"
inline constexpr uint32_t kVersion = 3;

inline constexpr uint32_t kWriters = 1024;
inline constexpr uint32_t kChunks = 2048;
inline constexpr uint32_t kChunkBytes = 8192;
inline constexpr uint32_t kAllocations = 32768;
inline constexpr uint32_t kDefinitionBytes = 16U << 20;
inline constexpr uint32_t kNoChunk = UINT32_MAX;
inline constexpr uint32_t kMaxPointers = 16;
inline constexpr uint32_t kMaxNativeFrames = 48;
inline constexpr uint32_t kMaxPythonFrames = 24;
inline constexpr uint32_t kMaxFrames = kMaxNativeFrames + kMaxPythonFrames + 1;
inline constexpr uint64_t kFullAlignment = 256;

// The only message to a collector. It carries the memfd and, where the kernel has them, a pidfd.
struct Hello {
  uint64_t magic;
  uint32_t version;
  uint32_t pid;
};

enum class Level : uint32_t { Off, Light, Full };

// ---- Definitions: an append-only log. An id is an offset, so any entry can be read on its own.

using DefinitionId = uint32_t;  // 0 means none
inline constexpr uint32_t kDefinitionUnit = 8;
inline constexpr uint32_t kLargestDefinition = 16384;

enum class DefinitionKind : uint32_t {
  Unpublished,
  Name,         // text
  Stack,        // Frame[], innermost first
  Device,       // Device
  Fact,         // text: key=value
  Unavailable,  // text: source=reason, as in reasons.h; with no reason, it is back
};

struct Definition {
  std::atomic<DefinitionKind> kind;  // stored last
  uint32_t size;                     // of the payload that follows
};

// A stack holds its native frames, then its Python ones, then its phase.
enum class FrameKind : uint32_t {
  Library,          // `place` is a return address, as the binary's own file counts them
  Program,          // likewise, in the main executable
  InstalledPython,  // `place` is the function's name << 32 | the line
  Python,           // likewise, outside any installed package
  Phase,            // `file` is the name of an NVTX range
  Whole,            // no frame: it ends a stack of which the trace is to keep every frame
};

struct Frame {
  DefinitionId file;
  FrameKind kind;
  uint64_t place;
  bool operator==(const Frame&) const = default;
};

struct Device {
  uint32_t ordinal;
  DefinitionId name;
  uint32_t major;
  uint32_t minor;
};

// ---- Records: multiples of 8 bytes that never span chunks.

enum class RecordType : uint8_t {
  Call = 1,
  Launch,
  DeviceOp,
  Span,
  Usage,
  Annotation,
  Sample,
  Collective,
  DumpedThread,
  ThreadDump,
  TimedLaunch
};

enum class CallClass : uint8_t {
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
  Timing,
  Query,
  Node,  // no call: see LaunchRecord
  EventRecord,
  StreamWait,
  HostFunction,
  Resource,
  Last = Resource,
};

enum class StreamKind : uint32_t { None, Legacy, PerThread, Blocking, NonBlocking, Unknown };
// A stream is a digest of its handle, with its kind in the lowest bits.
inline constexpr uint32_t kStreamKindMask = 7;

inline bool is_set_up(CallClass call_class) {
  return (call_class >= CallClass::Init && call_class <= CallClass::FunctionLoad) ||
         call_class == CallClass::GraphSetup;
}

// A call that succeeds shows progress, unless a thread that is only waiting would make it too.
inline bool is_work(CallClass call_class) {
  return call_class != CallClass::Other && call_class != CallClass::Poll &&
         call_class <= CallClass::GraphSetup;
}

enum CallFlag : uint8_t {
  kNested = 1,             // made inside the thread's next call that lacks this flag
  kRuntime = 2,            // a runtime call, not a driver call
  kBlocking = 4,           // a copy that waits for the device
  kFirst = 8,              // the first launch of this kernel or graph here, or first use of this call
  kArgumentsChecked = 16,  // the pointer list is meaningful
  kManaged = 32,           // an allocation of managed memory
  kTimed = 128,            // a launch for which a TimedLaunchRecord may follow
};

struct RecordHeader {
  uint16_t size;
  RecordType type;
  uint8_t flags;
};

struct CallRecord {
  RecordHeader header;
  DefinitionId api;
  uint64_t start;
  uint64_t end;
  uint32_t correlation;
  uint16_t result;
  CallClass call_class;
  uint8_t pointer_count;
  DefinitionId subject;  // the kernel launched, the binary loaded, or the driver call that did a copy
  DefinitionId stack;
  uint64_t bytes;
  uint32_t stream;
  uint32_t event;  // a digest of its handle, or 0
};

// An argument word that may be a pointer and is not fully aligned. The collector decides.
struct PointerCandidate {
  uint64_t address;
  uint32_t argument;
  uint32_t byte;
};

// Only the first `call.pointer_count` candidates are written.
//
// One of class Node describes a node of a graph. Its `correlation` stands for the node, and `bytes` is
// the graph's id, plus the number of nodes that are described together << 32. For a GraphLaunch,
// `bytes` is that id. collector/events/events.h has the rest.
struct LaunchRecord {
  CallRecord call;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t shared_bytes;
  uint32_t scalars;  // salted digests: 16 bits for the other words, and 8 above them for the first argument
  std::array<PointerCandidate, kMaxPointers> pointers;
};

enum class DeviceOpKind : uint32_t { Kernel, Copy, Fill, Graph };

enum DeviceOpFlag : uint8_t { kPageable = 1 };  // a copy to or from host memory that is not pinned

struct DeviceOpRecord {
  RecordHeader header;
  DeviceOpKind kind;
  uint64_t start;
  uint64_t end;
  uint32_t correlation;
  DefinitionId name;
  uint32_t device;
  uint32_t stream;
  uint64_t bytes;  // or, for a kernel in a graph, its node's number from 1
};

// The same from a runtime that also tells how long the work waited.
struct CommandRecord {
  DeviceOpRecord op;
  uint64_t before_submit;
  uint64_t before_start;
};

enum class SpanKind : uint32_t {
  Tracer,       // our own work, or CUPTI's, on that thread
  TracerFlush,  // collecting device records, which can hold up calls on other threads
  JitCompile,
  JitCacheLoad,
  JitCacheStore,
  ModuleLoad,
  FunctionLoad,
  QueueFull,
  Range,        // subject: its name
  Mark,         // subject: its name
  Ran,          // subject: a stack
  Slept,        // subject: a stack
  LibraryLoad,  // subject: its name
  StackGrowth,  // subject: bytes
  PythonGc,     // subject: the generation
  HostCompile,
  RangeBegin,
  Collective,
  Communicator,
  Fork,
  VariableChange,  // subject: its name
  CodeImage,
  KernelLookup,
  CollectiveBegin,
};

inline constexpr uint8_t kIsModule = 4;  // a flag of CodeImage

struct SpanRecord {
  RecordHeader header;
  SpanKind kind;
  uint64_t start;
  uint64_t end;
  uint32_t thread;
  uint32_t subject;
};

inline constexpr uint32_t kLongestAnnotation = 112;

// A span from NVTX or for a plan, with the flags and further fields of the model's Span. Only `text_size`
// bytes of the text are written, rounded up to 8.
struct AnnotationRecord {
  SpanRecord span;
  uint64_t id;
  uint64_t value;
  uint64_t text_size;
  std::array<char, kLongestAnnotation> text;
};

// A span of the kind Collective or CollectiveBegin.
struct CollectiveRecord {
  SpanRecord span;
  uint64_t communicator;
  uint64_t bytes;
  uint64_t sequence;
  DefinitionId stack;
};

// How the writing thread fared on its CPU since its last such record.
struct UsageRecord {
  RecordHeader header;
  uint32_t unused;
  uint64_t start;
  uint64_t end;
  uint64_t absent;  // the time that its processor clock missed
  uint64_t in_kernel;
  uint32_t sleeps;
  uint32_t preemptions;
};

// These three are as in collector/events/host_samples.h.
enum class Wait : uint8_t { None, Unknown, Timer, Signal, Input, Output, Lock, Child, Disk };
enum class WaitTarget : uint8_t {
  Unknown,
  Timer,
  Child,
  Lock,
  Condition,
  Gil,
  Pipe,
  Socket,
  Terminal,
  Disk,
  Device,
};
enum class SampleTrigger : uint8_t { Steady = 1, Gap };

// The sampler's look at another thread. A part whose first field is 0 is absent.
struct SampleRecord {
  RecordHeader header;
  uint32_t thread;
  uint64_t time;
  uint64_t thread_start;  // an estimate, if the thread has made no call yet
  DefinitionId stack;
  DefinitionId target_name;
  SampleTrigger trigger;
  Wait wait;
  WaitTarget target;

  struct GilHolder {
    uint32_t thread;
    DefinitionId stack;
  } gil_holder;

  struct ProducerLoad {
    uint64_t since;
    uint64_t children;
    uint64_t children_time;
    uint64_t threads_time;
  } producers;

  struct Cost {
    uint64_t since;
    uint64_t time;
  } cost;
};

// These two are the samples of the same names. The flags are those of common/thread_dump.h.
struct DumpedThreadRecord {
  RecordHeader header;
  uint32_t thread;
  uint64_t since;
  uint64_t time;
  DefinitionId stack;
  DefinitionId api;
  DefinitionId target_name;
  uint32_t holder;
  Wait wait;
  WaitTarget target;
  uint8_t flags;
};

struct ThreadDumpRecord {
  RecordHeader header;
  uint32_t threads;
  uint64_t since;
  uint64_t time;
  uint64_t valid_for;
  uint32_t children;
  uint8_t flags;
};

// The reading of the same name.
struct TimedLaunchRecord {
  RecordHeader header;
  uint32_t thread;
  uint64_t launched_at;
  uint64_t elapsed;
  uint64_t to_return;
  uint64_t to_event;
};

// ---- Rings.

struct Chunk {
  std::atomic<uint32_t> committed;  // agent: bytes of whole records
  std::atomic<uint32_t> next;       // agent: once set, `committed` is final
  std::array<std::byte, kChunkBytes - 8> data;
};

// Free -(agent)-> Claimed -(agent)-> Active -(agent, at thread exit)-> Retired -(collector)-> Free
enum class WriterState : uint32_t { Free, Claimed, Active, Retired };

struct Writer {
  alignas(64) std::atomic<WriterState> state;
  std::atomic<uint32_t> thread;
  std::atomic<uint32_t> head;         // the agent sets the first chunk; the collector moves it on
  std::atomic<uint32_t> read_offset;  // collector, as are the next two, which the next collector reads
  std::atomic<uint64_t> records_read;
  std::atomic<uint64_t> drops_counted;

  alignas(64) std::atomic<uint64_t> emitted;  // agent, as are the rest
  std::atomic<uint64_t> dropped;
  std::atomic<uint64_t> in_flight_since;
  std::atomic<DefinitionId> in_flight_api;  // 0 between calls
  std::atomic<DefinitionId> last_call;      // its kernel, or else its API
  std::atomic<uint64_t> worked_at;          // the end of its latest call that showed progress
};

// A hash table by base address. A freed entry stays until its place is needed, because launches that
// used it may still be waiting in a ring.
struct Allocation {
  std::atomic<uint64_t> base;
  std::atomic<uint64_t> bytes;     // with kMapped, if it is
  std::atomic<uint64_t> freed_at;  // 0 while live
};

// Mapped with the virtual-memory calls, so that it makes one allocation with its neighbours.
inline constexpr uint64_t kMapped = 1ULL << 63;

// The kernel sets this bit in a robust mutex when its owner is killed or its process execs.
inline constexpr uint32_t kMutexOwnerDied = 0x40000000;

// From Reporting on, the trace file is whole.
enum class CollectorState : uint32_t { Reading, Reporting, Done };

struct Header {
  uint64_t magic;
  uint64_t process_id;  // random: pids differ between namespaces
  uint64_t started_at;
  uint64_t started_at_realtime;
  std::atomic<Level> level;
  std::atomic<uint32_t> exited;  // agent: 1 once everything is flushed
  std::atomic<uint32_t> definitions_used;
  std::atomic<uint32_t> allocation_changes;
  std::atomic<uint64_t> dropped_without_writer;
  std::atomic<uint64_t> dropped_by_source;  // device records that never reached the agent whole

  // A robust mutex that an agent thread holds for good. Unlike a socket, the program cannot close it.
  alignas(64) std::array<std::atomic<uint32_t>, 12> liveness_mutex;
  std::atomic<uint32_t> attached;    // agent: 1 while the rings are to be left to `coldtrace attach`
  std::atomic<uint64_t> resumed_at;  // agent: when it last came back from a time of recording nothing

  alignas(64) std::atomic<uint64_t> free_taken;  // agent threads, by compare-and-swap
  uint64_t clock_offset;                         // agent, once: its clock less the host's, modulo 2^64
  uint64_t exec_at;                              // agent, once
  std::atomic<uint64_t> exit_began_at;           // agent
  std::atomic<uint32_t> writers_used;            // agent: how many were ever claimed

  alignas(64) std::atomic<uint64_t> free_given;  // collector, as are the rest
  std::atomic<uint64_t> heartbeat;               // on the host's clock
  std::atomic<CollectorState> collector_state;
  std::atomic<uint32_t> stretches;      // how many times a collector has begun to read
  std::atomic<uint64_t> free_staged;    // what free_given becomes at the end of this pass
  std::atomic<uint64_t> drops_counted;  // of those in this header
  std::atomic<uint64_t> unjudged;       // events taken from the rings that would die with the collector
};

struct Region {
  Header header;
  std::array<Writer, kWriters> writers;
  std::array<std::atomic<uint32_t>, kChunks> free_queue;  // indexed by free_taken and free_given
  std::array<Allocation, kAllocations> allocations;
  alignas(4096) std::array<Chunk, kChunks> chunks;
  std::array<std::byte, kDefinitionBytes> definitions;
};

static_assert(std::atomic<uint64_t>::is_always_lock_free);
static_assert(sizeof(Hello) == 16 && sizeof(Definition) == kDefinitionUnit);
static_assert(sizeof(Frame) == 16 && sizeof(Device) == 16);
static_assert(sizeof(CallRecord) == 56 && offsetof(LaunchRecord, pointers) == 88);
static_assert(sizeof(PointerCandidate) == 16 && sizeof(DeviceOpRecord) == 48 && sizeof(SpanRecord) == 32);
static_assert(sizeof(UsageRecord) == 48 && sizeof(SampleRecord) == 96);
static_assert(sizeof(Chunk) == kChunkBytes && sizeof(Writer) == 128 && sizeof(Allocation) == 24);
static_assert(sizeof(Header) == 256 && offsetof(Region, chunks) == 929792);

}  // namespace coldtrace::ring
