#pragma once

#include <sys/resource.h>

#include "agent/clock.h"
#include "agent/recorder/ring_writer.h"

namespace coldtrace::agent {

// The calling thread's use of its CPU, from one slow call or long gap to the next. Any long spell off
// the CPU makes one of those, so each reading holds one such spell at most.
class UsageMeter {
 public:
  [[gnu::cold, gnu::noinline]] void read(RingWriter& ring) {
    timespec processor{};
    rusage usage{};
    if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &processor) != 0) return;
    const uint64_t time = now();
    if (getrusage(RUSAGE_THREAD, &usage) != 0) return;
    const Totals totals{time, processor.tv_sec * kSecond + processor.tv_nsec,
                        usage.ru_stime.tv_sec * kSecond + usage.ru_stime.tv_usec * kMicrosecond,
                        static_cast<uint64_t>(usage.ru_nvcsw), static_cast<uint64_t>(usage.ru_nivcsw)};
    const uint64_t passed = totals.time - last_.time;
    const ring::UsageRecord record{{sizeof record, ring::RecordType::Usage, 0},
                                   0,
                                   last_.time,
                                   totals.time,
                                   passed - std::min(passed, totals.processor - last_.processor),
                                   totals.kernel - last_.kernel,
                                   static_cast<uint32_t>(totals.sleeps - last_.sleeps),
                                   static_cast<uint32_t>(totals.preemptions - last_.preemptions)};
    if (last_.time != 0) ring.write(&record, sizeof record);
    last_ = totals;
  }

 private:
  struct Totals {
    uint64_t time;
    uint64_t processor;
    uint64_t kernel;
    uint64_t sleeps;
    uint64_t preemptions;
  };

  Totals last_{};
};

}  // namespace coldtrace::agent
