#include "collector/analysis/holdups.h"

#include <algorithm>
#include <span>

namespace coldtrace {
namespace {

constexpr Nanos kShortestHoldup = kMillisecond;
constexpr Nanos kAtOnce = 300 * kMicrosecond;
constexpr size_t kMostHoldups = 65536;
constexpr size_t kMostStreams = 4096;
constexpr size_t kMostRecent = 16;

void add_victim(Holdups::Holdup& holdup, const Holdups::Holdup::Sufferer& victim) {
  if (holdup.victims.size() < kMostRecent &&
      std::ranges::find(holdup.victims, victim.thread, &Holdups::Holdup::Sufferer::thread) ==
          holdup.victims.end())
    holdup.victims.push_back(victim);
}

}  // namespace

std::optional<size_t> Holdups::observe(const Link& link, const DeviceOp* work) {
  const Call& call = link.call;
  const bool first_launch = call.kind == CallKind::Launch && call.has(Call::kFirst);
  const bool slow_load = call.kind == CallKind::ModuleLoad && call.duration() >= kShortestHoldup;
  Holdup* fresh = nullptr;
  if ((first_launch || slow_load) && holdups_.size() < kMostHoldups) {
    fresh = &holdups_.emplace_back(Holdup{link.interval(), call.thread, first_launch ? call.subject : 0});
    for (const LongCall& other : long_calls_) blame(*fresh, other);
  } else if (call.duration() >= kShortestHoldup && !call.has(Call::kFirst)) {
    observe_long_call(link);
  }
  if (work != nullptr) observe_work(call, *work, fresh);
  return fresh != nullptr ? std::optional(holdups_.size() - 1) : std::nullopt;
}

void Holdups::observe_work(const Call& call, const DeviceOp& work, Holdup* fresh) {
  const Key key = make_key(work.device, work.stream);
  if (streams_.size() >= kMostStreams && !streams_.contains(key)) return;
  Stream& stream = streams_[key];
  const Interval idle{std::max(call.end, stream.last.end), work.start};
  if (idle.length() >= kShortestHoldup) {
    const Delay delay{idle,
                      call.start,
                      key,
                      {call.thread, 0, call.kind == CallKind::Launch ? call.subject : 0, idle.length()}};
    if (fresh != nullptr && fresh->kernel != 0) {
      find_blocker(*fresh, delay, work.device);
    } else {
      observe_delay(delay);
    }
  }
  auto& [latest_stream, latest_end] = latest_[work.device];
  if (latest_stream != key && work.start < latest_end - kAtOnce) stream.overlaps = true;
  if (work.end > latest_end) latest_[work.device] = {key, work.end};
  stream.last = work;
}

void Holdups::find_blocker(Holdup& holdup, const Delay& delay, uint32_t device) {
  const DeviceOp* blocker = nullptr;
  for (const auto& [key, stream] : streams_) {
    const DeviceOp& last = stream.last;
    const bool ended_then = last.start < delay.idle.end && std::abs(last.end - delay.idle.end) <= kAtOnce;
    if (key != delay.stream && last.device == device && ended_then &&
        (blocker == nullptr || last.start < blocker->start))
      blocker = &last;
  }
  if (blocker == nullptr) return;
  holdup.held = delay.idle;
  holdup.blocker = blocker->name;
  holdup.stream = delay.stream;
  // Another thread's launch may have begun after this one, and returned before it.
  for (const Delay& other : delays_) {
    if (blame(holdup, other)) --streams_[other.stream].delays;
  }
  delays_.clear();
}

void Holdups::observe_delay(const Delay& delay) {
  for (Holdup& holdup : std::span(holdups_).last(std::min(holdups_.size(), kMostRecent))) {
    if (blame(holdup, delay)) return;
  }
  ++streams_[delay.stream].delays;
  delays_.push_back(delay);
  if (delays_.size() > kMostRecent) delays_.pop_front();
}

bool Holdups::blame(Holdup& holdup, const Delay& delay) {
  const bool caught = holdup.held.length() > 0 && delay.submitted_at >= holdup.launch.start - kAtOnce &&
                      delay.idle.start < holdup.held.end && delay.idle.end >= holdup.held.end - kAtOnce;
  if (caught && delay.stream != holdup.stream) add_victim(holdup, delay.who);
  return caught;
}

// Another thread's call that fills most of a slow cold one was waiting for it.
void Holdups::blame(Holdup& holdup, const LongCall& call) {
  if (call.who.thread != holdup.thread && holdup.launch.length() >= kShortestHoldup &&
      call.interval.end <= holdup.launch.end + kAtOnce &&
      2 * call.interval.length() >= holdup.launch.length() &&
      call.interval.start >= holdup.launch.start - kAtOnce) {
    add_victim(holdup, call.who);
  }
}

void Holdups::observe_long_call(const Link& link) {
  constexpr Nanos kTimesUsual = 10;
  const Call& call = link.call;
  if (call.duration() < kTimesUsual * (call.completes_wait() ? link.usual_wait() : 0)) return;
  const LongCall long_call{link.interval(), {call.thread, call.api, 0, call.duration()}};
  long_calls_.push_back(long_call);
  if (long_calls_.size() > kMostRecent) long_calls_.pop_front();
  for (Holdup& holdup : std::span(holdups_).last(std::min(holdups_.size(), kMostRecent))) {
    blame(holdup, long_call);
    // With no device times, the sign is another thread's wait that begins with the launch.
    const bool follows =
        call.start >= holdup.launch.start && call.start <= holdup.launch.end + kShortestHoldup;
    if (call.correlation == 0 && call.completes_wait() && call.thread != holdup.thread && follows &&
        holdup.kernel != 0 && call.end >= holdup.launch.end + kShortestHoldup && link.usual_wait() > 0) {
      holdup.held = {holdup.launch.end, std::max(holdup.held.end, call.end)};
      add_victim(holdup, long_call.who);
    }
  }
}

Holdups::Verdict Holdups::judge(const Holdup& holdup) const {
  if (holdup.held.length() <= 0) return Verdict::Ordinary;
  const auto stream = streams_.find(holdup.stream);
  if (stream == streams_.end()) return Verdict::Suspected;
  if (stream->second.delays > 0 && !stream->second.overlaps) return Verdict::Ordinary;
  const bool other_thread =
      std::ranges::any_of(holdup.victims, [&](const auto& victim) { return victim.thread != holdup.thread; });
  return other_thread || (stream->second.overlaps && stream->second.delays == 0) ? Verdict::Shown
                                                                                 : Verdict::Suspected;
}

}  // namespace coldtrace
