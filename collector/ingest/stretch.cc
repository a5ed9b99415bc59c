#include "collector/ingest/stretch.h"

#include <algorithm>

#include "collector/host/host_watch.h"

namespace coldtrace {
namespace {

constexpr Nanos kBatchInterval = 200 * kMillisecond;
constexpr size_t kBatchEvents = 32768;
constexpr Nanos kSymbolTimeout = 3 * kSecond;

}  // namespace

ProcessState state_of(const AgentLink& link, ReadUntil until) {
  const ring::Header& header = link.region->header;
  if (header.magic != ring::kMagic) return ProcessState::Corrupt;
  const bool gone = (header.liveness_mutex[0] & ring::kMutexOwnerDied) != 0 || link.has_ended();
  if (header.exited != 0 && (gone || until == ReadUntil::Goodbye)) return ProcessState::Exited;
  return gone ? ProcessState::Vanished : ProcessState::Running;
}

Stretch::Stretch(const AgentLink& link, Symbolizer& symbolizer, ReadUntil until, uint64_t lost)
    : link_(link),
      region_(*link.region),
      symbolizer_(symbolizer),
      until_(until),
      lost_before_(lost),
      resumed_at_(region_.header.resumed_at),
      rings_(region_),
      definitions_(region_),
      decoder_(region_, definitions_, symbolizer),
      host_(std::make_unique<HostWatch>(link_.pidfd.get(), link_.is_visible ? link_.pid : 0)) {
  ring::Header& header = region_.header;
  batch_.process = header.process_id + header.stretches++;
  symbolizer_.add(batch_.process, host_->root());
  info_.level = "light";
  info_.pid = link_.pid;
  info_.started_at = decoder_.host_time(header.started_at);
  info_.exec_at = decoder_.host_time(header.exec_at);
  info_.started_at_realtime = static_cast<Nanos>(header.started_at_realtime);
  update_info();
}

Stretch::~Stretch() { symbolizer_.forget(batch_.process); }

std::set<int> Stretch::cpus() const { return host_->cpus(); }

bool Stretch::is_out_of_ids() const { return host_->is_out_of_ids(); }

std::optional<Batch> Stretch::poll() {
  const Nanos now = monotonic_now();
  region_.header.heartbeat = now;
  if (ended_at_ == 0) {
    // The state comes first: whatever was written before the end is then in this pass.
    batch_.status.state = state_of(link_, until_);
    batch_.complete_until = now;
    // A pause that this collector slept through would pass for a stall.
    const bool was_paused =
        batch_.status.state == ProcessState::Running && region_.header.resumed_at != resumed_at_;
    if (was_paused && !parting_state_) let_go(ProcessState::Detached);
    if (batch_.status.state != ProcessState::Corrupt && !was_paused) read_rings();
    if (batch_.status.state != ProcessState::Running || parting_state_) end(now);
  }
  if (ended_at_ != 0) return poll_after_end(now);
  const bool has_more_coming = !batch_.calls.empty() && batch_.calls.back().end + kBatchInterval > now;
  if (batch_.size() < kBatchEvents &&
      now < last_batch_at_ + std::max(kBatchInterval, has_more_coming ? held_for_ : 0))
    return std::nullopt;
  last_batch_at_ = now;
  symbolizer_.collect(batch_.process, batch_.definitions);
  // While the process idles, the host's samples wait too, so that the trace does not grow.
  constexpr Nanos kLongestSilence = 10 * kSecond;
  if (batch_.size() + batch_.host_samples.size() > 0 || now > host_events_at_ + kLongestSilence)
    take_host_events();
  const bool has_news = batch_.size() + batch_.host_samples.size() > 0 || batch_.info ||
                        !batch_.definitions.empty() || batch_.status != last_status_;
  return has_news ? std::optional(take_batch()) : std::nullopt;
}

std::optional<Batch> Stretch::poll_after_end(Nanos now) {
  // A process that waits at its exit must not wait for the slow parts, so the events go ahead of them.
  const bool is_first = now == ended_at_;
  if (is_first && until_ == ReadUntil::Goodbye && batch_.status.state == ProcessState::Exited) {
    take_host_events();
    return take_batch();
  }
  const bool has_all_host_samples = host_->finish();
  take_host_events();
  done_ = now > ended_at_ + kSymbolTimeout ||
          (has_all_host_samples && !symbolizer_.is_working_for(batch_.process));
  return done_ ? std::optional(take_batch()) : std::nullopt;
}

void Stretch::end(Nanos now) {
  if (batch_.status.state == ProcessState::Running)
    batch_.status.state = parting_state_.value_or(ProcessState::Running);
  if (batch_.status.state == ProcessState::Detached) batch_.status.keep_only_long_calls(now);
  if (info_.fact("python-gc") == "unwatched" &&
      (batch_.status.state == ProcessState::Detached || batch_.status.state == ProcessState::Exited)) {
    lack("python-gc",
         "native code held Python's GIL all the time, so a garbage collection would have passed for other "
         "work; release the GIL in long calls");
  }
  ended_at_ = now;
  if (batch_.status.state != ProcessState::Running) info_.ended_at = now;
  batch_.info = info_;
}

void Stretch::lack(const std::string& source, const std::string& why) {
  info_.unavailable[source] = why;
  batch_.info = info_;
}

void Stretch::read_rings() {
  const size_t first_new = batch_.calls.size();
  rings_.drain([this](uint32_t thread, auto record) { return decoder_.decode(thread, record, batch_); });
  decoder_.check_pointers(batch_);
  batch_.status.emitted = lost_before_ + rings_.emitted();
  batch_.status.dropped = lost_before_ + rings_.dropped() + discarded_;
  update_info();
  note_new_calls(first_new);
  read_threads();
}

void Stretch::update_info() {
  const auto signs =
      std::tuple(region_.header.exit_began_at.load(), region_.header.level.load(), rings_.saw_garbage());
  if (std::exchange(info_signs_, signs) == signs && !definitions_.has_news()) return;
  const ProcessInfo before = info_;
  definitions_.update(info_);
  info_.exit_began_at = decoder_.host_time(region_.header.exit_began_at);
  if (const ring::Level level = region_.header.level; level != ring::Level::Off)
    info_.level = level == ring::Level::Full ? "full" : "light";
  if (rings_.saw_garbage()) {
    info_.unavailable["rings"] = "the program overwrote some of the tracer's memory; look for a wild write";
  }
  if (info_ != before) batch_.info = info_;
}

void Stretch::note_new_calls(size_t first) {
  for (const Call& call : std::span(batch_.calls).subspan(first)) {
    if (call.has(Call::kFirst) && call.duration() >= kMillisecond) last_cold_call_at_ = call.end;
    slow_waits_.observe(call);
  }
}

void Stretch::read_threads() {
  batch_.status.in_flight.clear();
  std::vector<ThreadGlance> threads;
  for (const ring::Writer& writer : writers_in_use(region_)) {
    if (writer.state != ring::WriterState::Active) continue;
    const NameId api = writer.in_flight_api.load(std::memory_order_acquire);
    const ThreadGlance glance{writer.thread, decoder_.host_time(writer.in_flight_since), api != 0};
    if (glance.last_call_at != 0) threads.push_back(glance);
    if (api == 0) continue;
    definitions_.share_name(api, batch_.definitions);
    batch_.status.in_flight.push_back({glance.thread, api, glance.last_call_at});
  }
  Progress progress{batch_.status.emitted, last_cold_call_at_, slow_waits_.last_seen_at(),
                    std::ranges::any_of(info_.devices, is_desktop_gpu)};
  for (const ThreadGlance& glance : threads)
    progress.last_call_at = std::max(progress.last_call_at, glance.last_call_at);
  for (const uint32_t device : info_.devices_with_context())
    progress.devices[device] = info_.address_of(device);
  host_->look(threads, std::move(progress));
}

void Stretch::take_host_events() {
  host_events_at_ = monotonic_now();
  HostEvents events = host_->take_events();
  batch_.host_samples.insert(batch_.host_samples.end(), events.host_samples.begin(),
                             events.host_samples.end());
  batch_.definitions.names.merge(events.names);
  for (const auto& [id, frames] : events.stacks) {
    std::vector<StackFrame> stack;
    stack.reserve(frames.size());
    for (const NativeFrame& frame : frames)
      stack.push_back({frame == kKeepWholeStack ? ring::FrameKind::Whole : ring::FrameKind::Library,
                       frame.binary, frame.return_address});
    symbolizer_.submit(batch_.process, id, std::move(stack));
  }
  const size_t known = info_.unavailable.size();
  info_.unavailable.merge(events.unavailable);
  if (info_.unavailable.size() != known) batch_.info = info_;
}

void Stretch::discard_calls_before_pause() {
  std::erase_if(batch_.calls, [this](const Call& call) {
    const uint64_t events = call.end < decoder_.host_time(resumed_at_) ? 1 + uint64_t{call.repeats} : 0;
    discarded_ += events;
    batch_.status.dropped += events;
    return events != 0;
  });
}

Batch Stretch::take_batch() {
  if (resumed_at_ != 0) discard_calls_before_pause();
  symbolizer_.collect(batch_.process, batch_.definitions);
  last_status_ = batch_.status;
  Batch next{.process = batch_.process, .status = batch_.status};
  next.complete_until = batch_.complete_until;
  // A backlog says nothing of the next batch's size.
  next.calls.reserve(std::min(batch_.calls.size(), 2 * last_calls_));
  next.device_ops.reserve(std::min(batch_.device_ops.size(), 2 * last_calls_));
  last_calls_ = batch_.calls.size();
  return std::exchange(batch_, std::move(next));
}

}  // namespace coldtrace
