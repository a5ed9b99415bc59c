#include "collector/analysis/progress/progress_record.h"

#include "collector/analysis/stats/quantiles.h"
#include "collector/frameworks/stack_role.h"
#include "common/thread_dump.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxThreadsFollowed = 2048;
constexpr size_t kMaxLaunchesKept = 1024;
constexpr size_t kMaxFinishedKept = 2048;
constexpr size_t kMaxDumps = 32;
constexpr size_t kMaxPlaces = 8192;

template <typename Item>
void add_to_ring(std::vector<Item>& ring, size_t room, uint64_t& count, const Item& item) {
  if (ring.size() < room) {
    ring.push_back(item);
  } else {
    ring[count % room] = item;
  }
  ++count;
}

}  // namespace

ProgressRecord::Thread& ProgressRecord::thread_for(ThreadId id) {
  if (threads_.size() >= kMaxThreadsFollowed && !threads_.contains(id)) {
    // Threads that have ended are not known as such, so the older half goes.
    const Nanos oldest = std::ranges::min_element(threads_, {}, [](const auto& one) {
                           return one.second.worked_at;
                         })->second.worked_at;
    std::erase_if(threads_,
                  [&](const auto& one) { return one.second.worked_at <= (oldest + worked_at_) / 2; });
  }
  return threads_[id];
}

const ProgressRecord::Thread& ProgressRecord::thread(ThreadId id) const {
  static const Thread none;
  const auto found = threads_.find(id);
  return found != threads_.end() ? found->second : none;
}

void ProgressRecord::consume(const Batch& batch, const Definitions& definitions) {
  in_flight_ = batch.status.in_flight;
  // A thread's samples belong between its calls.
  std::unordered_map<ThreadId, std::deque<const HostSample*>> samples;
  for (const HostSample& host_sample : batch.host_samples) {
    if (host_sample.kind == HostSampleKind::StackSample) {
      samples[host_sample.thread].push_back(&host_sample);
    } else {
      observe(host_sample);
    }
  }
  ThreadId id = 0;
  Thread* current = nullptr;
  std::deque<const HostSample*>* own_samples = nullptr;
  for (const Call& call : batch.calls) {
    if (current == nullptr || call.thread != id) {
      id = call.thread;
      current = &thread_for(id);
      own_samples = &samples[id];
    }
    for (; !own_samples->empty() && own_samples->front()->end <= call.end; own_samples->pop_front())
      observe(*own_samples->front());
    observe(call, *current);
  }
  for (const auto& [thread, rest] : samples) {
    for (const HostSample* sample : rest) observe(*sample);
  }
  for (const Span& span : batch.spans) observe(span, definitions);
  for (const DeviceOp& op : batch.device_ops) {
    worked_at_ = std::max(worked_at_, op.end);
    add_to_ring(finished_, kMaxFinishedKept, finished_count_, op.correlation);
  }
}

void ProgressRecord::observe(const Call& call, Thread& thread) {
  if (call.has(Call::kNested) || call.kind == CallKind::Node) return;
  if (call.kind == CallKind::Poll) {
    thread.poll = call.result != 0 ? call.api : 0;
    thread.polled_at = call.end;
  }
  if (call.kind == CallKind::EventRecord) {
    if (recorded_at_.size() >= kMaxPlaces) recorded_at_.clear();
    recorded_at_[call.event] = call.end;
  }
  // An event says nothing of the work that was launched after it was recorded.
  const auto event = call.completes_wait() ? recorded_at_.find(call.event) : recorded_at_.end();
  const bool is_stale = call.kind == CallKind::Poll && event != recorded_at_.end() && thread.launched > 0 &&
                        event->second < thread.launches[(thread.launched - 1) % kMaxLaunchesKept].at;
  if (is_stale) {
    thread.waited_at = std::max(thread.waited_at, event->second);
  } else if (call.completes_wait()) {
    thread.waited_at = call.end;
    thread.waits += thread.outstanding > 0 ? 1 : 0;
    thread.most_outstanding = std::max(thread.most_outstanding, std::exchange(thread.outstanding, 0));
  }
  if (!call.shows_progress()) return;
  if (thread.sample && thread.sample->end > thread.worked_at && thread.sample->end <= call.start &&
      thread.worked_at != 0) {
    const auto stack = static_cast<StackId>(thread.sample->as<host_sample::StackSample>().stack);
    if (longest_pauses_.size() < kMaxPlaces || longest_pauses_.contains(stack))
      longest_pauses_[stack] = std::max(longest_pauses_[stack], call.start - thread.worked_at);
  }
  thread.poll = 0;
  thread.worked_at = call.end;
  worked_at_ = std::max(worked_at_, call.end);
  if (!call.runs_kernels()) return;
  ++thread.outstanding;
  ++launches_;
  const NameId kernel = call.kind == CallKind::Launch ? call.subject : 0;
  add_to_ring(thread.launches, kMaxLaunchesKept, thread.launched,
              {call.end, kernel, call.correlation, call.has(Call::kFirst)});
  if (call.stack != 0 && (kernel_stacks_.size() < kMaxPlaces || kernel_stacks_.contains(kernel)))
    kernel_stacks_[kernel] = call.stack;
}

void ProgressRecord::observe(const Span& span, const Definitions& definitions) {
  if (span.has_stack()) {
    // In the first trace format, these are all that a long gap has.
    Thread& thread = thread_for(span.thread);
    const bool has_better = thread.sample && thread.sample->end > thread.worked_at &&
                            has_place(definitions.find_site(static_cast<StackId>(thread.sample->values[0])));
    if (span.subject != 0 && !has_better && span.end > thread.worked_at)
      thread.sample = HostSample::of(
          span.end, span.end, span.thread,
          host_sample::StackSample{
              span.subject, static_cast<int64_t>(span.kind == SpanKind::Slept ? Wait::Unknown : Wait::None)});
    return;
  }
  if ((span.kind != SpanKind::RangeBegin && span.kind != SpanKind::Range) || span.has(Span::kAnyThread))
    return;
  const auto open = open_ranges_.find(span.thread);
  if (open != open_ranges_.end()) {
    // An outer range's end also stands for one that was dropped.
    if (span.kind != SpanKind::Range || span.start > open->second.begin.start) return;
    if (open->second.is_request)
      finished_request_began_at_ = std::max(finished_request_began_at_, open->second.begin.start);
    open_ranges_.erase(open);
  } else if (span.kind == SpanKind::RangeBegin && open_ranges_.size() < kMaxThreadsFollowed) {
    const bool is_request = request_.matches(span, definitions);
    if (is_request || step_.matches(span, definitions)) open_ranges_[span.thread] = {span, is_request};
  }
}

void ProgressRecord::observe(const HostSample& host_sample) {
  if (host_sample.kind == HostSampleKind::StackSample && threads_.contains(host_sample.thread)) {
    Thread& thread = threads_[host_sample.thread];
    // The first trace format has only the collector's, also of a thread that is blocked.
    const bool is_native =
        !is_agent_event(host_sample) && host_sample.as<host_sample::StackSample>().wait == 0;
    std::optional<HostSample>& kept = is_native ? thread.native_sample : thread.sample;
    const bool tells_less =
        host_sample.as<host_sample::StackSample>().stack == 0 && kept && kept->end > thread.worked_at;
    if (!tells_less) kept = host_sample;
  } else if (host_sample.kind == HostSampleKind::ProducerLoad) {
    const Nanos busy = scaled(host_sample.as<host_sample::ProducerLoad>().children_us, kMicrosecond);
    if (dump::is_busy(busy, host_sample.end - host_sample.start))
      thread_for(host_sample.thread).children_worked_at = host_sample.end;
  } else if (host_sample.kind == HostSampleKind::DumpedThread) {
    if (!dumped_.empty() && dumped_.back().end != host_sample.end) dumped_.clear();
    if (dumped_.size() < kMaxThreadsFollowed) dumped_.push_back(host_sample);
  } else if (host_sample.kind == HostSampleKind::ThreadDump) {
    Dump dump{{host_sample.start, host_sample.end},
              host_sample.as<host_sample::ThreadDump>(),
              std::exchange(dumped_, {})};
    // One that has lost threads would mislead.
    if (std::ssize(dump.threads) == dump.content.threads) dumps_.push_back(std::move(dump));
    if (dumps_.size() <= kMaxDumps) return;
    if (dumps_.front().content.flags != 0) forgotten_activity_at_ = dumps_[1].interval.start;
    dumps_.pop_front();
    has_forgotten_dumps_ = true;
  }
}

bool ProgressRecord::may_stand_still(Nanos now) const {
  const auto is_old = [now](Nanos time) { return time + policy::kPollingPause < now; };
  return is_old(worked_at_) ||
         (!dumps_.empty() && dumps_.back().interval.end + dumps_.back().content.valid_for >= now) ||
         std::ranges::any_of(open_ranges_, [&](const auto& one) {
           return is_old(std::max(one.second.begin.start, thread(one.first).worked_at));
         });
}

StackId ProgressRecord::stack_of(NameId kernel) const {
  const auto found = kernel_stacks_.find(kernel);
  return found != kernel_stacks_.end() ? found->second : 0;
}

std::optional<Nanos> ProgressRecord::longest_pause_at(const Site* site,
                                                      const Definitions& definitions) const {
  std::optional<Nanos> longest;
  for (const auto& [stack, length] : longest_pauses_) {
    const Site* other = definitions.find_site(stack);
    if (has_place(site) && has_place(other) && may_be_same_statement(site, other))
      longest = std::max(longest.value_or(0), length);
  }
  return longest;
}

}  // namespace coldtrace
