#include "collector/analysis/timeline/host_record.h"

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxHostSamples = 1U << 16;
constexpr size_t kMaxWatchedThreads = 2048;

Nanos background_in(Nanos time) {
  return static_cast<Nanos>(policy::kBackgroundSteal * static_cast<double>(time));
}

Nanos times(int64_t count, Nanos each) { return std::min(count, kLatestTime / each) * each; }

}  // namespace

void HostRecord::add(const HostSample& host_sample) {
  if (threads_.size() >= kMaxWatchedThreads && !threads_.contains(host_sample.thread)) return;
  Thread& thread = threads_[host_sample.thread];
  thread.last_at = std::max(thread.last_at, host_sample.end);
  if (host_sample.kind == HostSampleKind::Watched) {
    if (watched_since_ == 0 || host_sample.start < watched_since_) watched_since_ = host_sample.start;
    thread.watched.add({{host_sample.start, host_sample.end}});
    if (host_sample.as<host_sample::Watched>().with_switches != 0)
      thread.with_switches.add({{host_sample.start, host_sample.end}});
    return;
  }
  std::deque<HostSample>& kept = thread.host_samples[host_sample.kind];
  const bool is_latest = kept.empty() || kept.back().end <= host_sample.end;
  kept.insert(is_latest ? kept.end() : std::ranges::upper_bound(kept, host_sample.end, {}, &HostSample::end),
              host_sample);
  if (kept.size() <= kMaxHostSamples) return;
  thread.whole_since = std::max(thread.whole_since, kept.front().end);
  kept.pop_front();
}

// Calls are judged in order, so a search mostly ends near the last.
std::deque<HostSample>::const_iterator HostRecord::first_ending_after(
    const std::deque<HostSample>& host_samples, Nanos time, size_t& hint) {
  constexpr size_t kNear = 2;
  const size_t first = std::min(hint - std::min(hint, kNear), host_samples.size());
  const size_t last = std::min(hint + kNear, host_samples.size());
  const bool is_near = (first == 0 || host_samples[first - 1].end <= time) &&
                       (last == host_samples.size() || host_samples[last].end > time);
  const auto found = std::ranges::upper_bound(
      host_samples.begin() + static_cast<ptrdiff_t>(is_near ? first : 0),
      host_samples.begin() + static_cast<ptrdiff_t>(is_near ? last : host_samples.size()), time, {},
      &HostSample::end);
  hint = found - host_samples.begin();
  return found;
}

void HostRecord::add_collection(const Span& span) {
  collections_.insert(std::ranges::upper_bound(collections_, span.end, {}, &Span::end), span);
  if (collections_.size() > kMaxHostSamples) collections_.pop_front();
}

void HostRecord::forget_before(Nanos time) {
  std::erase_if(threads_, [time](const auto& entry) { return entry.second.last_at < time; });
  for (auto& [id, thread] : threads_) {
    for (auto& [kind, kept] : thread.host_samples) {
      for (; !kept.empty() && kept.front().end < time; kept.pop_front()) {
        if (kind == HostSampleKind::Blocked || kind == HostSampleKind::Preempted)
          thread.whole_since = std::max(thread.whole_since, kept.front().end);
      }
    }
  }
  while (!collections_.empty() && collections_.front().end < time) collections_.pop_front();
}

template <typename Content>
Nanos HostRecord::time_in(ThreadId thread, Interval interval) const {
  Nanos sum = 0;
  each<Content>(thread, interval, [&](const HostSample& one, Content /*content*/) {
    sum = std::min(sum + overlap({one.start, one.end}, interval), interval.length());
  });
  return sum;
}

Nanos HostRecord::run_delay(ThreadId thread, Interval interval) const {
  Nanos sum = 0;
  each<host_sample::RunDelay>(thread, interval,
                              [&](const HostSample& /*one*/, host_sample::RunDelay content) {
                                sum = std::min(sum + content.delay, kLatestTime);
                              });
  return sum;
}

Wait HostRecord::wait_in(ThreadId thread, Interval interval) const {
  Wait wait = Wait::None;
  each<host_sample::StackSample>(thread, interval,
                                 [&](const HostSample& /*one*/, host_sample::StackSample where) {
                                   if (where.wait != 0 && where.wait <= static_cast<int64_t>(Wait::Last))
                                     wait = static_cast<Wait>(where.wait);
                                 });
  return wait;
}

std::optional<Nanos> HostRecord::start_of(ThreadId thread, Interval interval) const {
  std::optional<Nanos> start;
  each<host_sample::NewThread>(thread, interval, [&](const HostSample& one, host_sample::NewThread /*none*/) {
    start = std::max(one.start, interval.start);
  });
  return start;
}

std::optional<HostSample> HostRecord::usage_around(ThreadId thread, Interval interval) const {
  std::optional<HostSample> found;
  // The thread may have been preempted in the very reading, which then ends a little before the gap does.
  each<host_sample::Usage>(thread, interval, [&](const HostSample& one, host_sample::Usage /*content*/) {
    if (policy::is_nearly_all(overlap({one.start, one.end}, interval), interval.length())) found = one;
  });
  return found;
}

ThreadTime HostRecord::time_of(ThreadId thread, Interval interval) const {
  const auto found = threads_.find(thread);
  if (found == threads_.end() || interval.length() <= 0 || interval.start < found->second.whole_since)
    return {};
  if (found->second.with_switches.covered(interval) == interval.length())
    return from_switches(thread, interval);
  if (found->second.watched.covered(interval) == interval.length()) return from_counters(thread, interval);
  // A thread may end before the collector watches it. If it was never preempted, its own usage tells all.
  const std::optional<HostSample> usage = usage_around(thread, interval);
  return usage && usage->as<host_sample::Usage>().preemptions == 0 ? from_counters(thread, interval)
                                                                   : ThreadTime{};
}

ThreadTime HostRecord::from_switches(ThreadId thread, Interval interval) const {
  ThreadTime time{.preempted = time_in<host_sample::Preempted>(thread, interval),
                  .blocked = time_in<host_sample::Blocked>(thread, interval),
                  .is_exact = true};
  time.running = std::max<Nanos>(interval.length() - time.preempted - time.blocked, 0);
  if (time.blocked >= policy::kMinSegment) {
    // A switch record does not say when a sleeper was woken, but the counter of delays does.
    Nanos late = 0;
    each<host_sample::RunDelay>(thread, interval, [&](const HostSample& one, host_sample::RunDelay content) {
      // The delay ends as the thread runs again, so only the reading of that moment holds it.
      bool woke = false;
      each<host_sample::Blocked>(
          thread, interval, [&](const HostSample& spell, host_sample::Blocked /*none*/) {
            woke = woke || (spell.end >= one.start && spell.end <= one.end + policy::kMinSegment);
          });
      if (!woke) return;
      Nanos explained = 0;
      each<host_sample::Preempted>(thread, {one.start - policy::kMinSegment, one.end + policy::kMinSegment},
                                   [&](const HostSample& spell, host_sample::Preempted /*where*/) {
                                     // The counter takes a wait in only when it ends.
                                     if (spell.end <= one.end + policy::kMinSegment)
                                       explained = std::min(explained + spell.end - spell.start, kLatestTime);
                                   });
      const Nanos outside = one.end - one.start - overlap({one.start, one.end}, interval);
      explained += std::max<Nanos>(outside - policy::kCounterInterval, 0);
      late = std::min(late + std::max<Nanos>(content.delay - explained, 0), time.blocked);
    });
    if (late >= policy::kMinCountedWait || policy::is_nearly_all(late, time.blocked)) {
      time.blocked -= late;
      time.preempted += late;
    }
  }
  if (const std::optional<HostSample> around = usage_around(thread, interval)) {
    const auto usage = around->as<host_sample::Usage>();
    const Interval whole{around->start, around->end};
    // A little is stolen all the time, and brief switches have no reading.
    const Nanos background = background_in(whole.length() - interval.length());
    const Nanos unexplained = times(usage.absent_us, kMicrosecond) -
                              time_in<host_sample::Preempted>(thread, whole) -
                              time_in<host_sample::Blocked>(thread, whole) -
                              times(usage.sleeps + usage.preemptions, kShortestAbsence);
    time.stolen = std::clamp<Nanos>(unexplained - background, 0, time.running);
    time.running -= time.stolen;
    time.in_kernel = std::min(times(usage.kernel_us, kMicrosecond), time.running);
  }
  return time;
}

// The counter of delays is read every few milliseconds, and the thread's own usage only after a stall,
// so each gives a bound, and only what is sure by both is claimed.
ThreadTime HostRecord::from_counters(ThreadId thread, Interval interval) const {
  const std::optional<HostSample> around = usage_around(thread, interval);
  if (!around) return {};
  const auto usage = around->as<host_sample::Usage>();
  const Interval whole{around->start, around->end};
  const Nanos absent = times(usage.absent_us, kMicrosecond);
  ThreadTime time;
  time.running = std::max<Nanos>(interval.length() - absent, 0);
  time.in_kernel = std::min(times(usage.kernel_us, kMicrosecond), time.running);
  const Nanos rest = interval.length() - time.running;
  if (usage.sleeps + usage.preemptions > 0) time.preempted = std::min(run_delay(thread, interval), rest);

  // Any other sleep in that time was too short to make a stall.
  const Nanos elsewhere = whole.length() - interval.length();
  const Nanos other_sleeps =
      std::min(times(std::max<int64_t>(usage.sleeps - 1, 0), policy::kMinSegment), elsewhere);
  const Nanos unexplained = absent - run_delay(thread, whole) - other_sleeps - background_in(elsewhere);
  (usage.sleeps > 0 ? time.blocked : time.stolen) = std::clamp<Nanos>(unexplained, 0, rest - time.preempted);
  return time;
}

}  // namespace coldtrace
