#include "agent/sampler/thread_dumps.h"

#include <utility>

#include "agent/own_memory.h"
#include "agent/python/frames.h"
#include "agent/python/gil.h"
#include "agent/python/threads.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"
#include "agent/sampler/children.h"
#include "agent/sampler/sampled_stack.h"
#include "agent/sampler/tasks.h"
#include "common/hash.h"
#include "common/thread_dump.h"

namespace coldtrace::agent::sampler {
namespace {

// The first look only reads counters, so the first dump comes after twice this.
constexpr uint64_t kLookInterval = 500 * kMillisecond;
constexpr uint64_t kSlowLookInterval = 2 * kSecond;
constexpr uint64_t kSlowAfter = 10 * kSecond;
// While nothing changes, the next dump comes after one part in this many of the time so far.
constexpr uint64_t kBackOff = 4;
// The sampler wakes every few milliseconds, unless the whole process is stopped.
constexpr uint64_t kLongestNap = 400 * kMillisecond;
// After so many changes around GPU threads that stay as they are, those changes are taken for routine.
constexpr uint32_t kMaxChanges = 12;
constexpr size_t kMaxThreads = 1024;

struct Thread {
  uint32_t id;
  uint64_t cpu_time;
  uintptr_t python_state;
  ThreadState state;
  bool has_stack;  // `record` has that of `state`
  bool is_at_work;
  bool has_woken;
  ring::DumpedThreadRecord record;
};

// In order of their ids. The two take turns, so that each look can use the one before.
constinit std::array<std::array<Thread, kMaxThreads>, 2> lists{};

class Dumps {
 public:
  void look_if_due(bool waits_for_mutex, ThreadRecorder& recorder) {
    const uint64_t time = now();
    was_stopped_ = was_stopped_ || time > called_at_ + kLongestNap;
    if (was_stopped_ || time >= due_at_) {
      due_at_ = time + kLookInterval / 4;
      if (stands_still(time) || waits_for_mutex) {
        look(time, recorder);
      } else {
        looked_at_ = 0;
      }
      was_stopped_ = false;
    }
    called_at_ = now();
  }

 private:
  // True if no thread has finished a call for a while, or one has not come back from its call.
  bool stands_still(uint64_t time) {
    uint64_t worked_at = 0;
    bool has_long_call = false;
    for (size_t index = 0; index < writers_used(); ++index) {
      const ring::Writer& writer = shared_region->writers[index];
      // That of a thread which has ended counts too.
      worked_at = std::max<uint64_t>(worked_at, writer.worked_at);
      if (writer.state != ring::WriterState::Active) continue;
      has_long_call |= writer.in_flight_api != 0 && writer.in_flight_since + kLookInterval < time;
    }
    is_quiet_ = worked_at + kLookInterval < time;
    // Each pause has its own dumps, and so has each collector.
    const uint64_t pause = mix(is_quiet_ ? worked_at : 0) + shared_region->header.stretches;
    if (std::exchange(pause_, pause) != pause) looked_at_ = 0;
    return (worked_at != 0 && is_quiet_) || has_long_call;
  }

  void look(uint64_t time, ThreadRecorder& recorder) {
    ring::ThreadDumpRecord dump{.header = {sizeof dump, ring::RecordType::ThreadDump, 0},
                                .since = std::exchange(looked_at_, time),
                                .time = time};
    const bool is_first = dump.since == 0;
    read_threads(time - dump.since, is_first);
    read_process(dump);
    if (is_first) was_active_ = true;
    if (has_changed(dump) || is_first) changed_at_ = dump_due_at_ = time;
    if (is_first) recorded_flags_ = routine_flags_ = 0;
    // Activity that resumes must show at once, or the pause would pass for a hang meanwhile.
    if (is_quiet_ && (routine_flags_ & ~recorded_flags_) != 0) dump_due_at_ = time;
    const uint64_t interval = time < changed_at_ + kSlowAfter ? kLookInterval : kSlowLookInterval;
    due_at_ = time + interval;
    if (is_first || time < dump_due_at_) return;
    dump_due_at_ = time + (time - changed_at_) / kBackOff;
    dump.valid_for =
        (dump_due_at_ > due_at_ ? dump_due_at_ - time + kSlowLookInterval : interval) + kLongestNap;
    recorded_flags_ = dump.flags |= std::exchange(routine_flags_, 0);
    record(dump, recorder);
  }

  // Routine changes bring no dump of their own, but the next one has their flags.
  bool has_changed(const ring::ThreadDumpRecord& dump) {
    uint64_t of_gpu_threads = 0;
    uint64_t of_rest = is_quiet_ ? dump.flags : 0;
    for (const Thread& thread : threads_) {
      uint64_t& digest = (thread.record.flags & dump::kUsesGpu) != 0 ? of_gpu_threads : of_rest;
      digest += digest_of(thread);
    }
    const bool has_own_change = std::exchange(digests_[0], of_gpu_threads) != of_gpu_threads;
    const bool has_other_change = std::exchange(digests_[1], of_rest) != of_rest;
    if (has_own_change || dump.since == 0) changes_ = 0;
    if (changes_ == kMaxChanges) routine_flags_ |= dump.flags;
    const bool counts = has_other_change && changes_ < kMaxChanges;
    changes_ += counts ? 1 : 0;
    return has_own_change || counts;
  }

  void read_process(ring::ThreadDumpRecord& dump) {
    std::array<char, 256> text{};
    const uint64_t all = dump::bytes_moved(ProcPath("%s", "/proc/self/io").read(text));
    const uint64_t bytes = all - std::min(all, dump::bytes_moved(task_file(gettid(), "io").read(text)));
    const ChildrenUsage children = read_children_usage(getpid());
    const uint64_t length = dump.time - dump.since;
    const auto more = [](uint64_t total, uint64_t& before) {
      return total - std::min(total, std::exchange(before, total));
    };
    dump.children = static_cast<uint32_t>(children.count);
    if (dump::is_io(more(bytes, bytes_), length)) dump.flags |= dump::kDoesIo;
    const bool children_do_io = dump::is_io(more(read_children_io(), children_bytes_), length);
    if (dump::is_busy(more(children.time, children_time_), length) || children_do_io)
      dump.flags |= dump::kHasBusyChild;
    if (was_stopped_) dump.flags |= dump::kWasStopped;
    dump.flags = dump::with_sustained(dump.flags, was_active_);
  }

  void read_threads(uint64_t length, bool is_first) {
    const std::span<const Thread> before = threads_;
    std::array<Thread, kMaxThreads>& list = lists[before.data() == lists[0].data() ? 1 : 0];
    size_t count = 0;
    for_each_thread([&](uint32_t id) {
      if (count < list.size() && id != static_cast<uint32_t>(gettid())) list[count++] = {.id = id};
    });
    threads_ = std::span(list).first(count);
    std::ranges::sort(threads_, {}, &Thread::id);
    for (Thread& thread : threads_) {
      const auto earlier = std::ranges::lower_bound(before, thread.id, {}, &Thread::id);
      const bool is_known = earlier != before.end() && earlier->id == thread.id;
      if (is_known) thread = *earlier;
      const uint64_t cpu_time = thread_cpu_time(thread.id);
      const uint64_t ran = cpu_time - std::min(cpu_time, std::exchange(thread.cpu_time, cpu_time));
      thread.record = {.thread = thread.id, .stack = thread.record.stack};
      thread.python_state = 0;
      thread.is_at_work = false;
      thread.has_woken = !is_first && (thread.has_woken || ran != 0);
      if (dump::is_busy(ran, length)) thread.record.flags |= dump::kIsBusy;
      if (ran != 0 || !is_known || !thread.state.is_blocked()) {
        const ThreadState state = read_state(thread.id);
        // One that is caught as it wakes for a moment is still waiting for the same thing.
        if (state.is_blocked() || thread.record.flags != 0 || !is_known) thread.state = state;
        thread.has_stack = false;
      }
      if (dump::is_transfer(thread.state.kind, ran, length)) thread.record.flags |= dump::kTransfers;
    }
    read_writers();
  }

  Thread* find(uint32_t id) const {
    const auto found = std::ranges::lower_bound(threads_, id, {}, &Thread::id);
    return found != threads_.end() && found->id == id ? &*found : nullptr;
  }

  void read_writers() {
    uintptr_t some_state = 0;
    for (size_t index = 0; index < writers_used(); ++index) {
      const ring::Writer& writer = shared_region->writers[index];
      Thread* thread = writer.state == ring::WriterState::Active ? find(writer.thread) : nullptr;
      if (thread == nullptr || writer.in_flight_since == 0) continue;
      thread->record.flags |= dump::kUsesGpu;
      thread->record.api = writer.in_flight_api;
      thread->record.since = writer.in_flight_since;
      thread->is_at_work = writer.worked_at + kLookInterval > looked_at_;
      const uintptr_t state = recorder_at(index).python_state();
      if (some_state == 0 && state != 0 && python::thread_of(state) == thread->id) some_state = state;
    }
    has_python_ = some_state != 0;
    python::for_each_state(some_state, [this](uintptr_t state) {
      if (Thread* thread = find(python::thread_of(state))) thread->python_state = state;
    });
  }

  // Far cheaper than its stack. While the process works, only a thread that may be stuck counts.
  uint64_t digest_of(const Thread& thread) const {
    const ring::DumpedThreadRecord& record = thread.record;
    if (thread.is_at_work || (!is_quiet_ && (record.flags & dump::kUsesGpu) == 0)) return 0;
    const uint64_t digest = mix(uint64_t{thread.id} << 8 | record.flags);
    if (!thread.state.call || (record.flags & dump::kIsBusy) != 0) return digest;
    return mix(digest + thread.state.call->stack_pointer) +
           (thread.python_state != 0 ? python::place_of(thread.python_state) : 0);
  }

  void describe_wait(Thread& thread) const {
    ring::DumpedThreadRecord& record = thread.record;
    record.wait = thread.state.kind.wait;
    record.target = thread.state.kind.target;
    record.target_name = thread.state.target_name;
    if (thread.has_woken) record.flags |= dump::kWakes;
    if (!thread.state.call || thread.state.call->number != SYS_futex) return;
    const SystemCall& call = *thread.state.call;
    record.holder = dump::holder_of(call, read_value<uint32_t>);
    if (const auto gil = thread.python_state != 0
                             ? python::find_gil_holder(thread.python_state, call.arguments[0])
                             : std::nullopt) {
      record.target = ring::WaitTarget::Gil;
      record.holder = gil->thread;
    }
    if (find(record.holder) == nullptr) record.holder = 0;
    if (record.holder == 0 && dump::is_shared_futex(call)) record.flags |= dump::kWaitsAcrossProcesses;
  }

  void record(ring::ThreadDumpRecord& dump, ThreadRecorder& recorder) {
    for (Thread& thread : threads_) describe_wait(thread);
    for (Thread& thread : threads_) {
      const bool is_holder = std::ranges::any_of(
          threads_, [&](const Thread& other) { return other.record.holder == thread.id; });
      const bool is_programs = !has_python_ || thread.python_state != 0 || is_holder ||
                               (thread.record.flags & dump::kUsesGpu) != 0;
      // A framework keeps dozens of threads parked in its pools.
      if (!is_programs && (thread.record.flags & ~dump::kWakes) == 0 &&
          thread.record.wait == ring::Wait::Signal)
        continue;
      if (!std::exchange(thread.has_stack, true))
        thread.record.stack = define_sampled_stack(thread.python_state, thread.state.call, is_programs);
      thread.record.header = {sizeof thread.record, ring::RecordType::DumpedThread, 0};
      thread.record.time = dump.time;
      recorder.ring().write(&thread.record, sizeof thread.record);
      ++dump.threads;
    }
    recorder.ring().write(&dump, sizeof dump);
  }

  std::span<Thread> threads_;
  bool has_python_ = false;
  bool is_quiet_ = false;
  bool was_stopped_ = false;
  uint64_t pause_ = 0;
  uint64_t called_at_ = 0;
  uint64_t due_at_ = 0;
  uint64_t looked_at_ = 0;  // 0 before a pause's first look
  std::array<uint64_t, 2> digests_{};
  uint32_t changes_ = 0;
  uint8_t routine_flags_ = 0;
  uint8_t recorded_flags_ = 0;
  bool was_active_ = false;
  uint64_t changed_at_ = 0;
  uint64_t dump_due_at_ = 0;
  uint64_t bytes_ = 0;
  uint64_t children_time_ = 0;
  uint64_t children_bytes_ = 0;
};

constinit Dumps dumps;

}  // namespace

void dump_threads_if_due(bool waits_for_mutex, ThreadRecorder& recorder) {
  if (can_use_proc()) dumps.look_if_due(waits_for_mutex, recorder);
}

}  // namespace coldtrace::agent::sampler
