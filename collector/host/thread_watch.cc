#include "collector/host/thread_watch.h"

#include <sys/mman.h>

#include <cerrno>

namespace coldtrace {
namespace {

// Only to learn whether they are of huge pages. A prime, so that no pattern in the faults lines up with it.
constexpr int64_t kFaultsInSample = 7;

Descriptor open_switches_and_faults(int task) {
  perf_event_attr event = software_event(PERF_COUNT_SW_PAGE_FAULTS_MIN);
  event.context_switch = 1;
  event.task = 1;
  event.sample_period = kFaultsInSample;
  event.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE;
  if (Descriptor opened = open_event(event, task, -1); opened || errno != EINVAL) return opened;
  event.sample_type ^= PERF_SAMPLE_DATA_PAGE_SIZE;  // It came with Linux 5.11.
  return open_event(event, task, -1);
}

}  // namespace

Nanos measure_fault_cost() {
  constexpr size_t kPages = 128;
  const size_t page_bytes = getpagesize();
  const Nanos start = own_processor_time();
  void* memory =
      mmap(nullptr, kPages * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 0;
  for (size_t page = 0; page < kPages; ++page) static_cast<volatile char*>(memory)[page * page_bytes] = 1;
  munmap(memory, kPages * page_bytes);
  return (own_processor_time() - start) / static_cast<Nanos>(kPages);
}

ThreadWatch::ThreadWatch(ThreadId thread, int task, const std::string& folder, Nanos fault_cost)
    : thread_(thread),
      task_(task),
      fault_cost_(fault_cost),
      ring_(open_switches_and_faults(task)),
      refusal_(ring_ ? 0 : errno),
      schedstat_(folder + "/schedstat"),
      stat_(folder + "/stat"),
      probe_(thread, task) {
  std::vector<HostSample> past;
  read_counters(0, past);
  looked_at_ = vouched_until_ = monotonic_now();
}

void ThreadWatch::look(const ThreadGlance& glance, ThreadNews& news) {
  const Nanos now = monotonic_now();
  const bool whole = ring_.drain([&](const PerfRecord& record) {
    enum FaultWord { kTime, kAddress, kCpu, kPageSize, kWordsOfFault };
    constexpr uint64_t kHugePage = 2U << 20;
    if (record.header.type == PERF_RECORD_SWITCH) {
      take_switch(record, news.host_samples);
    } else if (record.header.type == PERF_RECORD_EXIT) {
      ended_at_ = record.time();
    } else if (record.header.type != PERF_RECORD_SAMPLE) {
      absence_.reset();
    } else if (record.words.size() <= kWordsOfFault) {
      if (record.words.size() > kPageSize && record.words[kPageSize] >= kHugePage)
        huge_faults_ += kFaultsInSample;
    } else {
      news.snapshots.push_back(probe_.take_sample(record));
    }
  });
  if (!whole) absence_.reset();
  if (whole != with_switches_) vouch(news.host_samples);
  with_switches_ = whole;
  // A thread that has ended has no switch records either, and must not pass for one that runs.
  if (read_counters(now, news.host_samples) || whole)
    looked_at_ = std::max(looked_at_, std::min(now, ended_at_));

  const bool is_steady = probe_.is_steady_sample_due(glance.last_call_at, now);
  // A call that does not come back gets no stack from the agent.
  if (glance.in_call && now < glance.last_call_at + kSecond / 2) return;
  const bool is_long_gap = probe_.is_due(glance.last_call_at, now);
  if ((is_steady || is_long_gap) && parse_stat(stat_.read()).value_or(TaskStat{}).state == 'R')
    probe_.ask_for_sample(ring_, is_steady ? SampleTrigger::CollectorSteady : SampleTrigger::CollectorGap);
}

void ThreadWatch::vouch(std::vector<HostSample>& host_samples) {
  if (looked_at_ == vouched_until_) return;
  host_samples.push_back(HostSample::of(std::exchange(vouched_until_, looked_at_), looked_at_, thread_,
                                        host_sample::Watched{with_switches_ ? 1 : 0}));
}

void ThreadWatch::take_switch(const PerfRecord& record, std::vector<HostSample>& host_samples) {
  cpu_ = record.cpu();
  if (record.switches_out()) {
    absence_ = (record.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0
                   ? HostSample::of(record.time(), 0, thread_, host_sample::Preempted{cpu_})
                   : HostSample::of(record.time(), 0, thread_, host_sample::Blocked{});
    return;
  }
  // With no start, it was already off the CPU when the records began.
  HostSample absence = std::exchange(absence_, std::nullopt)
                           .value_or(HostSample::of(looked_at_, 0, thread_, host_sample::Blocked{}));
  absence.end = record.time();
  if (absence.end - absence.start >= kShortestAbsence) host_samples.push_back(absence);
}

// With no samples, the size of the pages shows in how fast the process grows. The last of a run of
// faults may have been freed again by the time it is seen.
bool ThreadWatch::look_huge(int64_t faults, int64_t pages_gained) {
  constexpr int64_t kHalfHugePage = 256;
  const bool grew = faults > 0 && pages_gained >= kHalfHugePage * faults;
  const bool were_freed = faults_were_huge_ && pages_gained <= -kHalfHugePage * faults;
  faults_were_huge_ = grew;
  return grew || were_freed;
}

bool ThreadWatch::read_counters(Nanos now, std::vector<HostSample>& host_samples) {
  constexpr int64_t kFewestFaults = 8;
  const std::vector<std::string_view> fields = split(schedstat_.read());
  // A kernel that keeps no such counters may still show the file, with zeros.
  if (fields.size() < 3 || number_in(fields[2]) == 0) return false;
  has_counters_ = true;
  const Counters before = counters_;
  counters_.ran = number_in(fields[0]);
  counters_.delay = number_in(fields[1]);
  counters_.slices = number_in(fields[2]);
  if (counters_.ran == before.ran && counters_.slices == before.slices) return true;

  if (const std::optional<TaskStat> stat = parse_stat(stat_.read())) {
    counters_.minor_faults = stat->minor_faults;
    counters_.major_faults = stat->major_faults;
    counters_.resident_pages = stat->resident_pages;
    cpu_ = stat->cpu;
  }
  if (const Nanos delay = counters_.delay - before.delay; delay >= 2 * kShortestAbsence)
    host_samples.push_back(HostSample::of(looked_at_, now, thread_, host_sample::RunDelay{delay, cpu_}));
  host_sample::Faults faults{.huge = std::exchange(huge_faults_, 0), .cost = fault_cost_};
  faults.minor = std::max<int64_t>(counters_.minor_faults - before.minor_faults, 0);
  faults.major = std::max<int64_t>(counters_.major_faults - before.major_faults, 0);
  if (!ring_ && look_huge(faults.minor, counters_.resident_pages - before.resident_pages))
    faults.huge = faults.minor;

  if (faults.minor >= kFewestFaults || faults.major + faults.huge > 0)
    host_samples.push_back(HostSample::of(looked_at_, now, thread_, faults));
  return true;
}

}  // namespace coldtrace
