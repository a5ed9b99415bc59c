#include "agent/timing/launch_timer.h"

#include "agent/recorder/fast_clock.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"
#include "agent/timing/schedule.h"
#include "agent/wrap/captures.h"

namespace coldtrace::agent::timing {
namespace {

constexpr uint8_t kSamplesOfNewWork = 4;
constexpr uint32_t kSamplesOfMisaligned = 6;
constexpr uint32_t kLaunchesInSearch = 512;  // for more of those
constexpr uint32_t kLaunchesWhileOff = 1024;
// A short program's last wait may be its only one.
constexpr uint64_t kSamplesReadAfterWaits = 256;

// It stays with a writer when the thread ends, so short threads share one allowance and one set of events.
struct ThreadTiming {
  Schedule schedule;
  std::array<EventPool*, 8> pools{};
  uint64_t samples = 0;
  void* misaligned = nullptr;
  uint32_t misaligned_wanted = 0;
  uint32_t launches_left_in_search = 0;
};

// Untouched pages cost nothing, so a writer's is made at its first use.
std::array<std::optional<ThreadTiming>, ring::kWriters> timings;
std::array<EventPool, 512> all_pools;
std::atomic<size_t> pools_used;
// By kernel, grid and the call before, since a library gives one grid to work of many sizes.
std::array<std::atomic<uint8_t>, 65536> samples_taken;

ThreadTiming& timing_of(const ThreadRecorder& thread) {
  std::optional<ThreadTiming>& timing = timings[writer_of(thread)];
  return timing ? *timing : timing.emplace();
}

// Of the current context. Null if there is none, or no room.
EventPool* pool_of(ThreadTiming& timing, bool may_add) {
  unsigned long long id = 0;
  if (driver.context_id(nullptr, &id) != kSuccess) return nullptr;
  for (EventPool*& pool : timing.pools) {
    if (pool != nullptr && pool->context_id() == id) return pool;
    if (pool != nullptr) continue;
    const size_t index = may_add && pools_used < all_pools.size() ? pools_used++ : all_pools.size();
    if (index >= all_pools.size()) return nullptr;
    pool = &all_pools[index];
    pool->belong_to(id);
    return pool;
  }
  return nullptr;
}

// False if there were none to ask the driver for.
bool read_samples(ThreadRecorder& thread, ThreadTiming& timing) {
  const auto has_unread = [](const EventPool* pool) { return pool != nullptr && pool->has_unread(); };
  if (std::ranges::none_of(timing.pools, has_unread) || captures.any_open()) return false;
  if (EventPool* pool = pool_of(timing, false); has_unread(pool)) pool->read(thread.ring());
  return true;
}

bool is_sampling() { return may_time_any_stream() && current_level == ring::Level::Light; }

}  // namespace

LaunchTimer::LaunchTimer(const TracedCall& call, const CallFrame& frame) {
  launches_to_candidate = is_sampling() ? 1 : kLaunchesWhileOff;
  const ThisThread thread;
  const bool is_graph = call.call_class == ring::CallClass::GraphLaunch;
  if (!thread || !is_sampling() || thread->open_call() != nullptr ||
      (call.arguments == Arguments::LaunchEx && frame.config() == nullptr))
    return;
  const AcceptedLaunch launch =
      is_graph ? AcceptedLaunch{.function = reinterpret_cast<void*>(frame.in_registers[0]),
                                .stream = frame.in_registers[1]}
               : frame.launch(call.arguments, current_context());
  ThreadTiming& timing = timing_of(*thread);
  const bool is_searching = timing.misaligned_wanted > 0 && timing.launches_left_in_search > 0;
  timing.launches_left_in_search -= is_searching ? 1 : 0;
  const uint64_t work = mix(reinterpret_cast<uintptr_t>(launch.function) +
                            mix(launch.grid[0] + (uint64_t{launch.grid[1]} << 32)) +
                            shared_region->writers[writer_of(*thread)].last_call);
  std::atomic<uint8_t>& taken = samples_taken[work % samples_taken.size()];
  const bool is_new = taken.load(std::memory_order_relaxed) < kSamplesOfNewWork;
  began_at_ = fast_clock.read();
  const bool is_chosen =
      timing.schedule.takes(began_at_, is_new || (is_searching && launch.function == timing.misaligned));
  launches_to_candidate = timing.schedule.next_candidate(is_searching);
  // A first launch loads its kernel between the events.
  if (!is_chosen || captures.any_open() || (!is_graph && find_kernel(launch) == nullptr)) return;
  note_launch(call, frame, launch);
  const uint64_t stream = explicit_stream(launch.stream, call);
  // Kernels overlap within a graph, but never across its start or its end.
  pool_ = (is_graph ? may_time_any_stream() : may_time(stream)) ? pool_of(timing, true) : nullptr;
  if (pool_ == nullptr) return;
  // A loop that never waits has no other time for it.
  if (pool_->is_half_full()) pool_->read(thread->ring());
  stream_ = reinterpret_cast<void*>(stream);
  pair_ = pool_->next_free();
  if (pair_ == nullptr || driver.record_event(pair_->before, stream_) != kSuccess) {
    pair_ = nullptr;
    timing.schedule.pay_for_sample(fast_clock.read() - began_at_);
    return;
  }
  pair_->record = {.header = {sizeof pair_->record, ring::RecordType::TimedLaunch, 0},
                   .thread = thread->thread()};
  if (is_new) taken.fetch_add(1, std::memory_order_relaxed);
  recorded_at_ = fast_clock.read();
}

uint64_t LaunchTimer::stop() {
  const KeepErrno keep;
  stopped_at_ = returned_at_ = fast_clock.read();
  pair_->record.to_return = returned_at_ - std::min(recorded_at_, returned_at_);
  if (captures.any_open() || driver.record_event(pair_->after, stream_) != kSuccess) pair_ = nullptr;
  stopped_at_ = std::max(fast_clock.read(), returned_at_);
  return returned_at_;
}

void LaunchTimer::finish(ThreadRecorder& thread, uint64_t launched_at, bool has_odd_pointers) {
  ThreadTiming& timing = timing_of(thread);
  timing.schedule.pay_for_sample(recorded_at_ - began_at_ + stopped_at_ - returned_at_);
  timing.misaligned_wanted -= has_odd_pointers && timing.misaligned_wanted > 0 ? 1 : 0;
  thread.record_span(ring::SpanKind::Tracer, std::min(began_at_, launched_at), launched_at, thread.thread());
  thread.record_span(ring::SpanKind::Tracer, returned_at_, stopped_at_, thread.thread());
  if (pair_ == nullptr) return;
  pair_->record.launched_at = launched_at;
  pair_->record.to_event = stopped_at_ - returned_at_;
  pool_->submit();
  ++timing.samples;
}

void favour_misaligned(const ThreadRecorder& thread, void* function) {
  if (!is_sampling()) return;
  ThreadTiming& timing = timing_of(thread);
  timing.misaligned = function;
  timing.misaligned_wanted = kSamplesOfMisaligned;
  timing.launches_left_in_search = kLaunchesInSearch;
  launches_to_candidate = 1;
}

void before_wait(ThreadRecorder& thread) {
  if (is_sampling()) read_samples(thread, timing_of(thread));
}

void after_wait(ThreadRecorder& thread, uint64_t start, uint64_t end) {
  if (!is_sampling()) return;
  ThreadTiming& timing = timing_of(thread);
  timing.schedule.note_wait(end - start);
  if (timing.samples < kSamplesReadAfterWaits && read_samples(thread, timing))
    thread.record_span(ring::SpanKind::Tracer, end, std::max(fast_clock.read(), end), thread.thread());
}

}  // namespace coldtrace::agent::timing
