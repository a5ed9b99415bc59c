#include "agent/recorder/this_thread.h"

#include <unistd.h>

#include "agent/clock.h"
#include "agent/nvtx/ranges.h"
#include "agent/recorder/region.h"

namespace coldtrace::agent {
namespace {

struct alignas(64) PaddedRecorder : ThreadRecorder {};

// Only a few bytes are thread-local: a library loaded late gets very little static TLS.
std::array<PaddedRecorder, ring::kWriters> recorders;
thread_local ThreadRecorder* own_recorder = nullptr;
thread_local bool inside_agent = false;
thread_local uint8_t refusals = 0;
std::atomic<size_t> writer_count{0};
std::atomic<uint64_t> ended_count{0};
pthread_key_t exit_key;
pid_t writers_pid = 0;  // A forked child must leave its parent's writers alone.

void on_thread_exit(void* recorder) {
  own_recorder = nullptr;
  ++ended_count;
  if (getpid() == writers_pid) static_cast<ThreadRecorder*>(recorder)->retire();
}

[[gnu::cold, gnu::noinline]] ThreadRecorder* claim_recorder() {
  // A thread that found no writer looks again only when this counter wraps.
  if (refusals++ != 0) return nullptr;
  const uint64_t start = now();
  const auto thread = static_cast<uint32_t>(gettid());
  const int index = RingWriter::claim(*shared_region, thread);
  if (index < 0) return nullptr;
  refusals = 0;
  ThreadRecorder& recorder = recorders[index];
  recorder = ThreadRecorder(RingWriter(*shared_region, index), thread, recorder);
  recorder.note_python_state();
  for (size_t count = writer_count; count <= static_cast<size_t>(index);)
    writer_count.compare_exchange_weak(count, index + 1);
  pthread_setspecific(exit_key, &recorder);
  nvtx::announce_open_ranges(recorder.ring(), thread);
  recorder.record_own_cost(start);
  return &recorder;
}

}  // namespace

bool prepare_threads() {
  writers_pid = getpid();
  return pthread_key_create(&exit_key, on_thread_exit) == 0;
}

const ThreadRecorder& recorder_at(size_t writer) { return recorders[writer]; }

size_t writer_of(const ThreadRecorder& recorder) {
  return (reinterpret_cast<uintptr_t>(&recorder) - reinterpret_cast<uintptr_t>(recorders.data())) /
         sizeof(PaddedRecorder);
}

size_t writers_used() { return writer_count; }

uint64_t threads_ended() { return ended_count; }

ThisThread::ThisThread() {
  if (inside_agent || !recording()) return;
  inside_agent = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (own_recorder == nullptr) own_recorder = claim_recorder();
  recorder_ = own_recorder;
  inside_agent = recorder_ != nullptr;
}

ThisThread::~ThisThread() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (recorder_ != nullptr) inside_agent = false;
}

SeasonedThread::SeasonedThread() {
  if (inside_agent || own_recorder == nullptr || !recording()) [[unlikely]]
    return;
  inside_agent = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  recorder_ = own_recorder;
}

SeasonedThread::~SeasonedThread() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (recorder_ != nullptr) inside_agent = false;
}

void ThisThread::never_record() { inside_agent = true; }

void ThisThread::count_lost_event() {
  if (recording() && !inside_agent)
    shared_region->header.dropped_without_writer.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace coldtrace::agent
