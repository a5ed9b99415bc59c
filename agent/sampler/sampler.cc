#include "agent/sampler/sampler.h"

#include <linux/futex.h>

#include "agent/own_threads.h"
#include "agent/python/frames.h"
#include "agent/python/gil.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"
#include "agent/sampler/newest_thread.h"
#include "agent/sampler/schedule.h"
#include "agent/sampler/thread_dumps.h"
#include "agent/sampler/thread_sampler.h"
#include "common/hash.h"

namespace coldtrace::agent::sampler {
namespace {

// The writers are looked at after 1 to 2 times this, so a gap of 5 ms is always seen past its first
// millisecond.
constexpr uint64_t kLookInterval = 2 * kMillisecond;
constexpr uint64_t kIdleLookInterval = 10 * kMillisecond;
constexpr uint64_t kIdleAfter = 10 * kSecond;
// Likewise for each thread's steady samples. Beyond this many threads, they share that rate.
constexpr uint64_t kSteadyInterval = 50 * kMillisecond;
constexpr uint64_t kThreadsAtFullRate = 4;

// Limits the processor time that goes into samples.
class Budget {
 public:
  void refill(uint64_t time) {
    balance_ = std::min(balance_ + static_cast<int64_t>((time - refilled_at_) / kShare), kReserve);
    refilled_at_ = time;
  }
  void spend(uint64_t cost) { balance_ -= static_cast<int64_t>(cost); }
  bool is_spent() const { return balance_ <= 0; }
  // The second half is kept for unusual gaps, and the last of it for the longer ones.
  bool has_plenty() const { return balance_ > kReserve / 2; }
  uint64_t least_gap() const { return balance_ > kReserve / 4 ? 0 : kLongGap; }

 private:
  static constexpr uint64_t kShare = 150;  // one part in this many of a core
  static constexpr int64_t kReserve = 30 * kMillisecond;
  static constexpr uint64_t kLongGap = 2 * kMillisecond;

  int64_t balance_ = 0;
  uint64_t refilled_at_ = 0;
};

// Between 1 and 2 times `interval`, so that samples do not keep pace with a loop.
uint64_t jittered(uint64_t interval) { return interval + mix(now()) % interval; }

struct Watched {
  uint32_t thread = 0;
  Schedule schedule;
  ThreadSampler sampler;
};

std::array<Watched, ring::kWriters> watched;

class Sampler {
 public:
  // Returns how long to sleep.
  uint64_t look(ThreadRecorder& recorder) {
    const uint64_t time = now();
    budget_.refill(time);
    if (cost_since_ == 0) cost_since_ = active_at_ = time;
    const size_t count = writers_used();
    uint64_t active = 0;
    // The start moves on, so that no thread is always last when the budget runs out.
    ++first_;
    for (size_t step = 0; step < count; ++step) active += look_at((first_ + step) % count, recorder) ? 1 : 0;
    look_at_newest(recorder);
    dump_threads_if_due(std::exchange(waits_for_mutex_, false), recorder);
    steady_interval_ = kSteadyInterval * std::max(active, kThreadsAtFullRate) / kThreadsAtFullRate;
    return jittered(time > active_at_ + kIdleAfter ? kIdleLookInterval : kLookInterval);
  }

 private:
  // True if the thread has made a call lately.
  bool look_at(size_t index, ThreadRecorder& recorder) {
    const ring::Writer& writer = shared_region->writers[index];
    if (writer.state != ring::WriterState::Active) return false;
    const bool in_call = writer.in_flight_api != 0;
    const uint64_t last_call = writer.in_flight_since;
    if (last_call == 0) return false;
    const uint64_t time = std::max(now(), last_call);
    // The schedule stays with the writer, so threads that live for one request share what is usual.
    auto& [thread, schedule, sampler] = watched[index];
    if (const uint32_t current = writer.thread; current != thread) {
      thread = current;
      sampler = {};
    }
    if (schedule.observe(last_call, writer.last_call, in_call, time)) active_at_ = time;
    const bool is_quiet = schedule.is_quiet(time);
    waits_for_mutex_ = waits_for_mutex_ || (is_quiet && sampler.waits_for_mutex());
    const uintptr_t python_state = recorder_at(index).python_state();
    if (!in_call && !is_quiet && python_state != 0) {
      const uintptr_t holder = python::gil_holder_state(python_state);
      if (holder != python_state)
        schedule.observe_python(holder == 0 && schedule.may_hide_wait(time) ? python::place_of(python_state)
                                                                            : holder);
    }
    const std::optional<ring::SampleTrigger> trigger = schedule.due(time, budget_.least_gap());
    const bool is_steady = trigger == ring::SampleTrigger::Steady;
    // When a Python thread stalls, a framework's pool of threads waits too, and would use up the budget.
    has_python_ = has_python_ || python_state != 0;
    const bool is_optional = is_steady || (has_python_ && python_state == 0);
    if (!trigger || budget_.is_spent() || (is_optional && !budget_.has_plenty())) return !is_quiet;

    const uint64_t cpu_time = now(CLOCK_THREAD_CPUTIME_ID);
    std::optional<ring::SampleRecord> sample = sampler.take(thread, python_state, *trigger, last_call);
    // One that is for a gap is of no use if the thread has left that gap meanwhile.
    if (sample && (is_steady || writer.in_flight_since == last_call)) {
      if (is_steady) schedule.note_steady_sample(time, jittered(steady_interval_));
      if (!is_quiet || sampler.shows_change()) record(*sample, cpu_time, recorder);
    }
    budget_.spend(now(CLOCK_THREAD_CPUTIME_ID) - cpu_time);
    return !is_quiet;
  }

  void look_at_newest(ThreadRecorder& recorder) {
    if (!newest_.observe(now()) || budget_.is_spent()) return;
    const uint64_t cpu_time = now(CLOCK_THREAD_CPUTIME_ID);
    if (std::optional<ring::SampleRecord> sample = newest_.take_sample()) record(*sample, cpu_time, recorder);
    budget_.spend(now(CLOCK_THREAD_CPUTIME_ID) - cpu_time);
  }

  // The cost travels with a sample, so that it adds nothing to the trace of an idle process.
  void record(ring::SampleRecord& sample, uint64_t cpu_time, ThreadRecorder& recorder) {
    if (sample.time >= cost_since_ + kSecond / 2) {
      sample.cost = {cost_since_, cpu_time - recorded_cost_};
      cost_since_ = sample.time;
      recorded_cost_ = cpu_time;
    }
    recorder.record_sample(sample);
  }

  Budget budget_;
  NewestThread newest_;
  bool has_python_ = false;
  bool waits_for_mutex_ = false;
  size_t first_ = 0;
  uint64_t steady_interval_ = kSteadyInterval;
  uint64_t active_at_ = 0;
  uint64_t cost_since_ = 0;
  uint64_t recorded_cost_ = 0;
};

std::atomic<uint32_t> wake_ups{0};

void* run_sampler(void* /*unused*/) {
  pthread_setname_np(pthread_self(), "coldtrace-smp");
  count_permanent_thread();
  prepare_to_read_states();
  Sampler sampler;
  for (uint64_t needed_at = now();;) {
    const uint32_t seen = wake_ups;
    uint64_t interval = kLookInterval;
    if (const ThisThread thread; thread) {
      interval = sampler.look(*thread);
      needed_at = now();
    } else if (now() > needed_at + kSecond) {
      raw_syscall(SYS_futex, as_argument(&wake_ups), FUTEX_WAIT_PRIVATE, seen);
      needed_at = now();
    }
    nap(interval);
  }
}

}  // namespace

void keep_running() {
  if (wake_ups++ != 0) {
    raw_syscall(SYS_futex, as_argument(&wake_ups), FUTEX_WAKE_PRIVATE, 1);
  } else if (pthread_t thread{}; pthread_create(&thread, nullptr, run_sampler, nullptr) == 0) {
    pthread_detach(thread);
  } else {
    define_unavailable("samples", reason("no-sampler-thread"));
  }
}

}  // namespace coldtrace::agent::sampler
