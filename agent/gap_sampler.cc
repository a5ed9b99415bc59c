#include "agent/gap_sampler.h"

#include <sys/resource.h>

#include "agent/clock.h"
#include "agent/recorder/region.h"
#include "agent/recorder/stacks.h"
#include "agent/recorder/this_thread.h"
#include "agent/sampler/tasks.h"

namespace coldtrace::agent {
namespace {

constexpr uint64_t kLongGap = 10 * kMillisecond;
// Bounds the cost in a process with a large pool of threads. The first threads matter most.
constexpr int kMaxThreads = 32;

struct CpuSample {
  uint32_t thread;
  uint64_t time;
  uint64_t processor_time;
  uint64_t asleep_after;  // the start of the last call, if the thread has been found asleep since
};
std::array<CpuSample, ring::kWriters> samples;

// Of the whole process, since a compiler may work on other threads or in a child.
struct Usage {
  uint64_t time;
  uint64_t own;
  uint64_t children;
  uint64_t disk_reads;
};
// Each is rewritten only long after readers have moved on from it.
std::array<Usage, 8> usages;
std::atomic<uint32_t> rounds;

Usage read_usage() {
  rusage own{};
  rusage children{};
  getrusage(RUSAGE_SELF, &own);
  getrusage(RUSAGE_CHILDREN, &children);
  const auto total = [](const rusage& usage) -> uint64_t {
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * kSecond +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * kMicrosecond;
  };
  return {now(), total(own), total(children), static_cast<uint64_t>(own.ru_majflt + own.ru_inblock)};
}

void sample(size_t index, bool read_disk, ThreadRecorder& recorder) {
  const ring::Writer& writer = shared_region->writers[index];
  const uint32_t thread = writer.thread;
  const uint64_t last_call = writer.in_flight_since;
  const CpuSample before = samples[index];
  CpuSample& sample = samples[index] = {thread, now(), sampler::thread_cpu_time(thread), before.asleep_after};
  if (before.thread != thread || writer.in_flight_api != 0 || last_call + kLongGap > sample.time) return;
  const uint64_t ran = sample.processor_time - before.processor_time;
  if (ran == 0 && before.asleep_after == last_call) return;  // It is where it was.

  // A thread that pages a library in runs little, but it does run.
  const uint64_t length = sample.time - before.time;
  const bool busy = ran >= length / (read_disk ? 50 : 2);
  sample.asleep_after = busy ? 0 : last_call;
  recorder.record_span(busy ? ring::SpanKind::Ran : ring::SpanKind::Slept, std::max(before.time, last_call),
                       sample.time, thread, define_python_stack(recorder_at(index).python_state()));
}

}  // namespace

void sample_gaps() {
  const uint64_t earlier_reads = usages[rounds % usages.size()].disk_reads;
  const Usage& usage = usages[(rounds + 1) % usages.size()] = read_usage();
  ++rounds;
  const ThisThread recorder;
  int sampled = 0;
  for (size_t index = 0; recorder && index < ring::kWriters && sampled < kMaxThreads; ++index) {
    const ring::Writer& writer = shared_region->writers[index];
    if (writer.state != ring::WriterState::Active || writer.in_flight_since == 0) continue;
    sample(index, usage.disk_reads != earlier_reads, *recorder);
    ++sampled;
  }
}

void sample_end_of_gap(ThreadRecorder& thread, uint64_t start, uint64_t end) {
  const Usage before = usages[rounds % usages.size()];
  if (end - start < kLongGap || before.time == 0 || before.time >= end) return;
  const Usage usage = read_usage();
  const uint64_t from = std::max(start, before.time);
  const uint64_t children = usage.children - before.children;
  const uint64_t busy = usage.own - before.own + children;
  // A child's time is all counted at its end, so it tells of earlier rounds too.
  if (children > end - from) {
    thread.record_span(ring::SpanKind::Ran, end - std::min(children, end - start), end, thread.thread());
  } else if (2 * busy < end - from && usage.disk_reads == before.disk_reads) {
    thread.record_span(ring::SpanKind::Slept, from, end - busy, thread.thread());
  }
}

}  // namespace coldtrace::agent
