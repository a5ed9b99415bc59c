#pragma once

#include <deque>
#include <unordered_map>

#include "collector/analysis/model/report.h"
#include "collector/analysis/units/range_name.h"

namespace coldtrace {

// When each thread last got something done, and what is known of it since. It takes events as they come, with
// no reorder window, so it is never behind.
class ProgressRecord {
 public:
  struct Launch {
    Nanos at = 0;
    NameId kernel = 0;
    uint32_t correlation = 0;
    bool is_first = false;
  };
  struct Thread {
    Nanos worked_at = 0;
    Nanos waited_at = 0;  // when its latest wait for the GPU ended
    uint64_t waits = 0;
    uint64_t outstanding = 0;       // launches since then
    uint64_t most_outstanding = 0;  // at any earlier wait
    std::vector<Launch> launches;   // the latest, as a ring
    uint64_t launched = 0;
    NameId poll = 0;  // its latest call, if that was a poll that failed
    Nanos polled_at = 0;
    std::optional<HostSample> sample;         // the agent's latest
    std::optional<HostSample> native_sample;  // the collector's latest
    Nanos children_worked_at = 0;
  };
  struct Dump {
    Interval interval;
    host_sample::ThreadDump content;
    std::vector<HostSample> threads;
  };
  struct OpenRange {
    Span begin;
    bool is_request = false;
  };

  explicit ProgressRecord(const UnitNames& names)
      : step_(RangeName::of_steps(names.step)), request_(RangeName::of_requests(names.request)) {}

  void consume(const Batch& batch, const Definitions& definitions);

  const std::unordered_map<ThreadId, Thread>& threads() const { return threads_; }
  // Empty if it has made no call.
  const Thread& thread(ThreadId id) const;
  const std::deque<Dump>& dumps() const { return dumps_; }
  const std::vector<CallInFlight>& in_flight() const { return in_flight_; }
  // Named steps and requests that one thread has begun, by that thread.
  const std::map<ThreadId, OpenRange>& open_ranges() const { return open_ranges_; }
  // The latest start of any request that has ended.
  Nanos finished_request_began_at() const { return finished_request_began_at_; }
  uint64_t launches() const { return launches_; }
  // Of any thread, or of the GPU.
  Nanos worked_at() const { return worked_at_; }
  // False if some thread has just worked, and no other is known to have waited for long.
  bool may_stand_still(Nanos now) const;
  bool has_forgotten_dumps() const { return has_forgotten_dumps_; }
  // Of the dumps that are no longer kept, the end of the last that showed I/O or a busy child.
  Nanos forgotten_activity_at() const { return forgotten_activity_at_; }

  bool has_finished(const Launch& launch) const {
    return std::ranges::count(finished_, launch.correlation) > 0 && launch.correlation != 0;
  }
  StackId stack_of(NameId kernel) const;
  // The longest pause that has ended, among those that were seen at that line. Empty if there was none.
  std::optional<Nanos> longest_pause_at(const Site* site, const Definitions& definitions) const;

 private:
  Thread& thread_for(ThreadId id);
  void observe(const Call& call, Thread& thread);
  void observe(const Span& span, const Definitions& definitions);
  void observe(const HostSample& host_sample);

  RangeName step_;
  RangeName request_;
  std::unordered_map<ThreadId, Thread> threads_;
  std::deque<Dump> dumps_;
  std::vector<HostSample> dumped_;  // for the next dump
  std::vector<CallInFlight> in_flight_;
  std::map<ThreadId, OpenRange> open_ranges_;
  std::vector<uint32_t> finished_;  // the correlations of the latest device records, as a ring
  uint64_t finished_count_ = 0;
  std::unordered_map<NameId, StackId> kernel_stacks_;
  std::unordered_map<uint32_t, Nanos> recorded_at_;  // of each event
  std::unordered_map<StackId, Nanos> longest_pauses_;
  Nanos worked_at_ = 0;
  Nanos finished_request_began_at_ = 0;
  uint64_t launches_ = 0;
  bool has_forgotten_dumps_ = false;
  Nanos forgotten_activity_at_ = 0;
};

}  // namespace coldtrace
