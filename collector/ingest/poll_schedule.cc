#include "collector/ingest/poll_schedule.h"

#include "collector/ingest/ring_reader.h"

namespace coldtrace {
namespace {

constexpr Nanos kUsualPollInterval = 250 * kMillisecond;
constexpr Nanos kIdlePollInterval = 2 * kSecond;
// On average. A second's worth may come at once.
constexpr Nanos kStallPollInterval = 80 * kMillisecond;
constexpr uint64_t kChunksForPoll = ring::kChunks / 32;

// Changes when the process ends, or `attach` comes or goes.
uint64_t signs_in(const ring::Header& header) {
  return header.magic + header.exited + 2 * uint64_t{header.attached} + header.resumed_at +
         (header.liveness_mutex[0] & ring::kMutexOwnerDied);
}

}  // namespace

// What counts as unusual rises with each stall and falls with time, so about two a second get their polls.
bool PollSchedule::stalls_or_resumes(Thread& thread, uint64_t call, Nanos gap, Nanos now) {
  if (now > thread.eased_at + kSecond) {
    thread.eased_at = now;
    thread.unusual = std::max(thread.unusual * 3 / 4, kMillisecond);
  }
  const bool has_resumed =
      std::exchange(thread.call, call) != call && std::exchange(thread.look_after, 0) != 0;
  if (gap < std::max(thread.unusual, thread.look_after) || thread.look_after > kSecond) return has_resumed;
  if (thread.look_after == 0) thread.unusual = std::min(thread.unusual * 9 / 8, kSecond / 2);
  thread.look_after = 4 * gap;
  return true;
}

bool PollSchedule::is_due(const ring::Region& region, Nanos now) {
  const ring::Header& header = region.header;
  threads_.resize(writers_in_use(region).size());
  uint64_t emitted = header.definitions_used;
  bool has_stall = false;
  for (size_t index = 0; index < threads_.size(); ++index) {
    const ring::Writer& writer = region.writers[index];
    emitted += writer.emitted.load(std::memory_order_relaxed);
    const uint64_t call = writer.in_flight_since.load(std::memory_order_relaxed);
    if (call == 0 || writer.state != ring::WriterState::Active) continue;
    if (call != threads_[index].call) called_at_ = now;
    const auto began = static_cast<Nanos>(std::min<uint64_t>(call - header.clock_offset, kLatestTime));
    has_stall |= stalls_or_resumes(threads_[index], call, now - began, now);
  }
  has_stall = has_stall && stall_polls_paid_at_ < now;
  if (has_stall) stall_polls_paid_at_ = std::max(stall_polls_paid_at_, now - kSecond) + kStallPollInterval;
  const bool is_filling = header.free_given - header.free_taken + kChunksForPoll < ring::kChunks;
  const Nanos interval = emitted != emitted_ || is_active(now) ? kUsualPollInterval : kIdlePollInterval;
  if (!has_stall && !is_filling && signs_in(header) == signs_ && now < polled_at_ + interval) return false;
  emitted_ = emitted;
  signs_ = signs_in(header);
  polled_at_ = now;
  return true;
}

}  // namespace coldtrace
