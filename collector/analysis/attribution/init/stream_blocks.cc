#include "collector/analysis/attribution/init/stream_blocks.h"

#include <algorithm>
#include <span>

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxBlocks = 65536;
constexpr size_t kMaxStreams = 4096;
constexpr size_t kMaxRecent = 16;

void add_victim(StreamBlocks::StreamBlock& block, const StreamBlocks::StreamBlock::BlockedThread& victim) {
  if (block.victims.size() < kMaxRecent &&
      std::ranges::find(block.victims, victim.thread, &StreamBlocks::StreamBlock::BlockedThread::thread) ==
          block.victims.end())
    block.victims.push_back(victim);
}

}  // namespace

std::optional<size_t> StreamBlocks::observe(const CallContext& context, const DeviceOp* work) {
  const Call& call = context.call;
  const bool first_launch = call.kind == CallKind::Launch && call.has(Call::kFirst);
  const bool slow_load = call.kind == CallKind::ModuleLoad && call.duration() >= policy::kMinInitWait;
  StreamBlock* fresh = nullptr;
  if ((first_launch || slow_load) && blocks_.size() < kMaxBlocks) {
    fresh =
        &blocks_.emplace_back(StreamBlock{context.interval(), call.thread, first_launch ? call.subject : 0});
    for (const LongCall& other : long_calls_) attribute(*fresh, other);
  } else if (call.duration() >= policy::kMinInitWait && !call.has(Call::kFirst)) {
    observe_long_call(context);
  }
  if (work != nullptr) observe_work(call, *work, fresh);
  return fresh != nullptr ? std::optional(blocks_.size() - 1) : std::nullopt;
}

void StreamBlocks::observe_work(const Call& call, const DeviceOp& work, StreamBlock* fresh) {
  const Key key = make_key(work.device, work.stream);
  if (streams_.size() >= kMaxStreams && !streams_.contains(key)) return;
  Stream& stream = streams_[key];
  const Interval idle{std::max(call.end, stream.last.end), work.start};
  if (idle.length() >= policy::kMinInitWait) {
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
  if (latest_stream != key && work.start < latest_end - policy::kAtOnce) stream.overlaps = true;
  if (work.end > latest_end) latest_[work.device] = {key, work.end};
  stream.last = work;
}

void StreamBlocks::find_blocker(StreamBlock& block, const Delay& delay, uint32_t device) {
  const DeviceOp* blocker = nullptr;
  for (const auto& [key, stream] : streams_) {
    const DeviceOp& last = stream.last;
    const bool ended_then =
        last.start < delay.idle.end && std::abs(last.end - delay.idle.end) <= policy::kAtOnce;
    if (key != delay.stream && last.device == device && ended_then &&
        (blocker == nullptr || last.start < blocker->start))
      blocker = &last;
  }
  if (blocker == nullptr) return;
  block.held = delay.idle;
  block.blocker = blocker->name;
  block.stream = delay.stream;
  // Another thread's launch may have begun after this one, and returned before it.
  for (const Delay& other : delays_) {
    if (attribute(block, other)) --streams_[other.stream].delays;
  }
  delays_.clear();
}

void StreamBlocks::observe_delay(const Delay& delay) {
  for (StreamBlock& block : std::span(blocks_).last(std::min(blocks_.size(), kMaxRecent))) {
    if (attribute(block, delay)) return;
  }
  ++streams_[delay.stream].delays;
  delays_.push_back(delay);
  if (delays_.size() > kMaxRecent) delays_.pop_front();
}

bool StreamBlocks::attribute(StreamBlock& block, const Delay& delay) {
  const bool caught = block.held.length() > 0 && delay.submitted_at >= block.launch.start - policy::kAtOnce &&
                      delay.idle.start < block.held.end && delay.idle.end >= block.held.end - policy::kAtOnce;
  if (caught && delay.stream != block.stream) add_victim(block, delay.who);
  return caught;
}

// Another thread's call that fills most of a slow cold one was waiting for it.
void StreamBlocks::attribute(StreamBlock& block, const LongCall& call) {
  if (call.who.thread != block.thread && block.launch.length() >= policy::kMinInitWait &&
      call.interval.end <= block.launch.end + policy::kAtOnce &&
      2 * call.interval.length() >= block.launch.length() &&
      call.interval.start >= block.launch.start - policy::kAtOnce) {
    add_victim(block, call.who);
  }
}

void StreamBlocks::observe_long_call(const CallContext& context) {
  const Call& call = context.call;
  if (call.duration() < policy::kFarAboveUsual * (call.completes_wait() ? context.usual_wait() : 0)) return;
  const LongCall long_call{context.interval(), {call.thread, call.api, 0, call.duration()}};
  long_calls_.push_back(long_call);
  if (long_calls_.size() > kMaxRecent) long_calls_.pop_front();
  for (StreamBlock& block : std::span(blocks_).last(std::min(blocks_.size(), kMaxRecent))) {
    attribute(block, long_call);
    // With no device times, the sign is another thread's wait that begins with the launch.
    const bool follows =
        call.start >= block.launch.start && call.start <= block.launch.end + policy::kMinInitWait;
    if (call.correlation == 0 && call.completes_wait() && call.thread != block.thread && follows &&
        block.kernel != 0 && call.end >= block.launch.end + policy::kMinInitWait &&
        context.usual_wait() > 0) {
      block.held = {block.launch.end, std::max(block.held.end, call.end)};
      add_victim(block, long_call.who);
    }
  }
}

StreamBlocks::Verdict StreamBlocks::judge(const StreamBlock& block) const {
  if (block.held.length() <= 0) return Verdict::Ordinary;
  const auto stream = streams_.find(block.stream);
  if (stream == streams_.end()) return Verdict::Suspected;
  if (stream->second.delays > 0 && !stream->second.overlaps) return Verdict::Ordinary;
  const bool other_thread =
      std::ranges::any_of(block.victims, [&](const auto& victim) { return victim.thread != block.thread; });
  return other_thread || (stream->second.overlaps && stream->second.delays == 0) ? Verdict::Shown
                                                                                 : Verdict::Suspected;
}

}  // namespace coldtrace
