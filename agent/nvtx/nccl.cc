#include "agent/nvtx/nccl.h"

#include "agent/nvtx/collectives.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/fast_clock.h"
#include "agent/recorder/this_thread.h"
#include "common/hash.h"

namespace coldtrace::agent::nvtx::nccl {
namespace {

// What is read of a payload. Each starts with the communicator's 64-bit hash.
enum class Layout {
  Message,   // then the bytes, as a size_t
  Pairwise,  // likewise, of a call that only two ranks take part in
  Signal,    // no more
  Init,      // then the size and the rank, as ints
  InitAll,   // then the size; this process has every rank
  Child,     // no more: a split gives its parent's size and rank
  Shrink,    // nothing: even the hash is the parent's
  Destroy,   // as Init. It is the only source of a child's rank, and of a non-blocking communicator's.
};

struct Row {
  std::string_view name;
  Layout layout;
  size_t payload_size;

  bool has_bytes() const { return layout <= Layout::Pairwise; }
  bool is_collective() const { return layout <= Layout::Signal; }
};

// The sizes are those of 2.25 to 2.30. A payload of another size has another layout, and is not read.
constexpr auto kRows = std::to_array<Row>({
    {"ncclAllGather", Layout::Message, 16},       {"ncclAllReduce", Layout::Message, 24},
    {"ncclAlltoAll", Layout::Message, 16},        {"ncclBroadcast", Layout::Message, 24},
    {"ncclGather", Layout::Message, 24},          {"ncclPutSignal", Layout::Pairwise, 24},
    {"ncclRecv", Layout::Pairwise, 24},           {"ncclReduce", Layout::Message, 24},
    {"ncclReduceScatter", Layout::Message, 24},   {"ncclScatter", Layout::Message, 24},
    {"ncclSend", Layout::Pairwise, 24},           {"ncclSignal", Layout::Signal, 16},
    {"ncclWaitSignal", Layout::Signal, 16},       {"ncclCommInitRank", Layout::Init, 24},
    {"ncclCommInitRankConfig", Layout::Init, 24}, {"ncclCommInitRankScalable", Layout::Init, 24},
    {"ncclCommInitAll", Layout::InitAll, 16},     {"ncclCommSplit", Layout::Child, 40},
    {"ncclCommGrow", Layout::Child, 32},          {"ncclCommShrink", Layout::Shrink, 24},
    {"ncclCommAbort", Layout::Destroy, 24},       {"ncclCommDestroy", Layout::Destroy, 24},
});
std::array<std::atomic<ring::DefinitionId>, kRows.size()> names;

// The outermost recorded call. NCCL's other ranges, inside it or around it, are only counted.
struct OpenCall {
  uint64_t start;
  uint64_t hash;
  uint64_t value;
  uint64_t sequence;
  uint32_t function;
  uint32_t inner_ranges;
  ring::DefinitionId stack;
};
thread_local OpenCall call{};

template <typename T>
T field_at(Payload payload, size_t offset) {
  T field{};
  std::memcpy(&field, &payload[offset], sizeof field);
  return field;
}

void read_payload(const Row& row, Payload payload) {
  // Before 2.25 there is no hash, and the bytes come first.
  if (row.has_bytes() && payload.size() == row.payload_size - sizeof call.hash)
    call.value = field_at<uint64_t>(payload, 0);
  if (payload.size() != row.payload_size || row.layout == Layout::Shrink) return;
  call.hash = field_at<uint64_t>(payload, 0);
  if (row.has_bytes()) call.value = field_at<uint64_t>(payload, 8);
  const bool has_rank = row.layout == Layout::Init || row.layout == Layout::Destroy;
  if (has_rank || row.layout == Layout::InitAll) call.value = uint64_t{field_at<uint32_t>(payload, 8)} << 32;
  if (has_rank) call.value |= field_at<uint32_t>(payload, 12);
}

ring::SpanRecord span_of(size_t index, ring::RecordHeader header, ring::SpanKind kind, uint64_t end,
                         uint32_t thread) {
  if (names[index] == 0) names[index] = define_name(kRows[index].name);
  return {header, kind, call.start, std::max(call.start, end), thread, names[index]};
}

void write_collective(size_t index, ring::SpanKind kind, uint64_t end, ThreadRecorder& thread) {
  const ring::CollectiveRecord record{
      span_of(index, {sizeof record, ring::RecordType::Collective, 0}, kind, end, thread.thread()), call.hash,
      call.value, call.sequence, call.stack};
  thread.ring().write(&record, sizeof record);
}

// A call that is new may block before it returns, while NCCL connects to ranks that never come.
void begin_collective(size_t index) {
  if (kRows[index].layout == Layout::Message) call.sequence = next_sequence(call.hash);
  const ThisThread thread;
  if (!thread) return;
  const CollectiveStack found = stack_of_collective(mix(mix(call.hash + index) + call.value), *thread);
  call.stack = found.stack;
  if (found.is_new) write_collective(index, ring::SpanKind::CollectiveBegin, call.start, *thread);
}

// With no flood limit, since a mismatch may lie in any one call.
void record(size_t index) {
  const Row& row = kRows[index];
  if (row.layout == Layout::Destroy && call.hash == 0) return;
  if (row.layout == Layout::Destroy) {
    forget_communicator(call.hash);
  } else if (!row.is_collective()) {
    note_communicator(call.hash, row.layout == Layout::InitAll ? call.value >> 32 : 1);
  }
  const uint64_t end = fast_clock.read();
  const ThisThread thread;
  if (!thread) return ThisThread::count_lost_event();
  if (row.is_collective()) return write_collective(index, ring::SpanKind::Collective, end, *thread);
  constexpr uint16_t kSize = offsetof(ring::AnnotationRecord, text);
  const ring::AnnotationRecord record{.span = span_of(index, {kSize, ring::RecordType::Annotation, 0},
                                                      ring::SpanKind::Communicator, end, thread->thread()),
                                      .id = call.hash,
                                      .value = call.value};
  thread->ring().write(&record, kSize);
}

}  // namespace

Function function_named(std::string_view name) {
  const auto* row = std::ranges::find(kRows, name, &Row::name);
  return row != kRows.end() ? row - kRows.begin() + 1 : 0;
}

void push(Function function, Payload payload) {
  if (call.function != 0) {
    ++call.inner_ranges;
  } else if (function != 0 && function <= kRows.size()) {
    call = {.start = fast_clock.read(), .function = static_cast<uint32_t>(function)};
    read_payload(kRows[function - 1], payload);
    if (kRows[function - 1].is_collective()) begin_collective(function - 1);
  }
}

void pop(Payload payload) {
  if (call.inner_ranges > 0) {
    --call.inner_ranges;
  } else if (call.function != 0) {
    read_payload(kRows[call.function - 1], payload);
    record(call.function - 1);
    call.function = 0;
  }
}

}  // namespace coldtrace::agent::nvtx::nccl
