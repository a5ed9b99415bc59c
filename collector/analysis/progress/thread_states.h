// What is known of a process's threads at one moment.
#pragma once

#include "collector/analysis/progress/progress_record.h"
#include "common/thread_dump.h"

namespace coldtrace {

struct ThreadState : ThreadWait {
  ThreadId holder = 0;
  uint16_t flags = 0;
  Nanos in_call_since = 0;
  bool polls = false;  // with `api`

  bool has(dump::ThreadFlag flag) const { return (flags & flag) != 0; }
  bool is_running() const { return wait == Wait::None; }
  bool is_in_call() const { return !api.empty() && !polls; }
};

struct ThreadStates {
  Interval interval;
  int64_t flags = 0;
  uint32_t children = 0;
  bool is_whole = false;  // Otherwise it has only the GPU threads, and knows nothing of I/O.
  std::vector<ThreadState> threads;

  bool has(dump::ProcessFlag flag) const { return (flags & flag) != 0; }
  // Null if there is no such thread.
  const ThreadState* find(ThreadId thread) const {
    const auto found = std::ranges::find(threads, thread, &ThreadState::thread);
    return found != threads.end() ? &*found : nullptr;
  }

  static ThreadStates of(const ProgressRecord::Dump& dump, const ProgressRecord& record,
                         const Definitions& definitions);
  // For a time with no dump: from each thread's latest sample, and the calls in flight.
  static ThreadStates from_samples(Nanos now, const ProgressRecord& record, const Definitions& definitions);
};

}  // namespace coldtrace
