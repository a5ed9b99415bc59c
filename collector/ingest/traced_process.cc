#include "collector/ingest/traced_process.h"

#include <poll.h>

#include <algorithm>

#include "collector/host/host_watch.h"

namespace coldtrace {
namespace {

constexpr Nanos kBatchInterval = 200 * kMillisecond;
constexpr size_t kBatchEvents = 32768;
constexpr Nanos kSymbolPatience = 3 * kSecond;

Nanos as_time(uint64_t value) { return static_cast<Nanos>(std::min<uint64_t>(value, kLatestTime)); }

}  // namespace

TracedProcess::TracedProcess(AgentLink link, Symbolizer& symbolizer, ReadUntil until)
    : link_(std::move(link)),
      symbolizer_(symbolizer),
      until_(until),
      rings_(*link_.region),
      definitions_(*link_.region),
      decoder_(*link_.region, definitions_, symbolizer),
      host_(std::make_unique<HostWatch>(link_.pidfd.get(), link_.pid)) {
  const ring::Header& header = link_.region->header;
  batch_.process = header.process_id;
  info_.pid = link_.pid;
  info_.started_at = as_time(header.started_at);
  info_.started_at_realtime = static_cast<Nanos>(header.started_at_realtime);
  read_info();
}

TracedProcess::~TracedProcess() = default;

std::optional<Batch> TracedProcess::poll() {
  const Nanos now = monotonic_now();
  link_.region->header.heartbeat = now;
  if (ended_at_ == 0) {
    // The state comes first: whatever was written before the end is then in this pass.
    batch_.status.state = check_state();
    batch_.complete_until = now;
    if (batch_.status.state != ProcessState::Corrupt) read_rings();
    if (batch_.status.state != ProcessState::Running || letting_go_) {
      ended_at_ = now;
      host_->finish();
      take_host_news();
    }
  }
  if (ended_at_ != 0) {
    done_ = now > ended_at_ + kSymbolPatience || !symbolizer_.is_working_for(batch_.process);
    return done_ ? std::optional(take_batch()) : std::nullopt;
  }
  if (batch_.size() < kBatchEvents && now < last_batch_at_ + kBatchInterval) return std::nullopt;
  last_batch_at_ = now;
  symbolizer_.collect(batch_.process, batch_.definitions);
  // While the process idles, the host's readings wait too, so that the trace does not grow.
  constexpr Nanos kLongestSilence = 10 * kSecond;
  if (batch_.size() > 0 || now > host_news_at_ + kLongestSilence) take_host_news();
  const bool has_news = batch_.size() + batch_.readings.size() > 0 || batch_.info ||
                        !batch_.definitions.empty() || batch_.status != last_status_;
  return has_news ? std::optional(take_batch()) : std::nullopt;
}

ProcessState TracedProcess::check_state() const {
  const ring::Header& header = link_.region->header;
  if (header.magic != ring::kMagic) return ProcessState::Corrupt;
  pollfd exit{link_.pidfd.get(), POLLIN, 0};
  const bool gone = (header.lifeline[0] & ring::kLifelineOwnerDied) != 0 || ::poll(&exit, 1, 0) > 0;
  if (header.exited != 0 && (gone || until_ == ReadUntil::Goodbye)) return ProcessState::Exited;
  return gone ? ProcessState::Vanished : ProcessState::Running;
}

void TracedProcess::read_rings() {
  const size_t first_new = batch_.calls.size();
  rings_.drain([this](uint32_t thread, auto record) { return decoder_.decode(thread, record, batch_); });
  decoder_.check_pointers(batch_);
  batch_.status.emitted = rings_.emitted();
  batch_.status.dropped = rings_.dropped();
  read_info();
  note_new_calls(first_new);
  read_threads();
}

void TracedProcess::read_info() {
  const ProcessInfo before = info_;
  definitions_.update(info_);
  info_.level = link_.region->header.level == ring::Level::Full ? "full" : "light";
  if (rings_.saw_garbage()) {
    info_.unavailable["rings"] = "the program overwrote some of the tracer's memory; look for a wild write";
  }
  if (info_.fact("python-gc") == "unwatched" && batch_.status.state == ProcessState::Exited) {
    info_.unavailable["python-gc"] =
        "Python's main thread was waiting when CUDA started, and until it ran again a garbage collection "
        "passed for other work; start CUDA on the main thread";
  }
  if (info_ != before) batch_.info = info_;
}

void TracedProcess::note_new_calls(size_t first) {
  for (const Call& call : std::span(batch_.calls).subspan(first)) {
    if (call.has(Call::kFirst) && call.duration() >= kMillisecond) last_cold_call_at_ = call.end;
  }
}

void TracedProcess::read_threads() {
  batch_.status.in_flight.clear();
  std::vector<ThreadGlance> threads;
  for (const ring::Writer& writer : link_.region->writers) {
    if (writer.state != ring::WriterState::Active) continue;
    const NameId api = writer.in_flight_api.load(std::memory_order_acquire);
    const ThreadGlance glance{writer.thread, as_time(writer.in_flight_since), api != 0};
    if (glance.last_call_at != 0) threads.push_back(glance);
    if (api == 0) continue;
    definitions_.share_name(api, batch_.definitions);
    batch_.status.in_flight.push_back({glance.thread, api, glance.last_call_at});
  }
  Progress progress{batch_.status.emitted, last_cold_call_at_};
  for (const uint32_t device : info_.devices_with_context())
    progress.devices[device] = info_.fact("context." + std::to_string(device));
  host_->look(threads, std::move(progress));
}

void TracedProcess::take_host_news() {
  host_news_at_ = monotonic_now();
  HostNews news = host_->take_news();
  batch_.readings.insert(batch_.readings.end(), news.readings.begin(), news.readings.end());
  batch_.definitions.names.merge(news.names);
  for (const auto& [id, frames] : news.stacks) {
    std::vector<StackFrame> stack;
    stack.reserve(frames.size());
    for (const NativeFrame& frame : frames)
      stack.push_back({ring::FrameKind::Library, frame.binary, frame.return_address});
    symbolizer_.submit(batch_.process, id, std::move(stack));
  }
  const size_t known = info_.unavailable.size();
  info_.unavailable.merge(news.unavailable);
  if (info_.unavailable.size() != known) batch_.info = info_;
}

Batch TracedProcess::take_batch() {
  symbolizer_.collect(batch_.process, batch_.definitions);
  last_status_ = batch_.status;
  Batch next{.process = batch_.process, .status = batch_.status};
  next.calls.reserve(batch_.calls.size());
  next.device_ops.reserve(batch_.device_ops.size());
  return std::exchange(batch_, std::move(next));
}

}  // namespace coldtrace
