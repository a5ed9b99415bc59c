#include "collector/ingest/traced_process.h"

#include <sys/mman.h>
#include <unistd.h>

namespace coldtrace {

TracedProcess::TracedProcess(AgentLink link, Symbolizer& symbolizer, ReadUntil until, Nanos batches_held_for)
    : link_(std::move(link)),
      symbolizer_(symbolizer),
      until_(until),
      batches_held_for_(batches_held_for),
      info_(read_info(*link_.region)) {
  info_.pid = link_.pid;
  begin_stretch();
}

void TracedProcess::begin_stretch() {
  has_rings_ = header().attached == 0 && link_.take_rings();
  if (!has_rings_) return;
  judged_ = 0;
  stretch_.emplace(link_, symbolizer_, until_, header().unjudged.exchange(0));
  stretch_->hold_batches_for(batches_held_for_);
}

std::optional<Batch> TracedProcess::poll() {
  if (!stretch_ && !letting_go_) begin_stretch();
  if (!stretch_) {
    done_ = !stand_by() || letting_go_;
    return std::nullopt;
  }
  if (has_rings_ && header().attached != 0 && header().magic == ring::kMagic) {
    stretch_->lack("attached-time", "coldtrace attach took over for a time; see the trace that it wrote");
    stretch_->let_go(ProcessState::Detached);
  }
  std::optional<Batch> batch = stretch_->poll();
  if (has_rings_) {
    has_rings_ = stretch_->is_reading();
    header().unjudged = has_rings_ ? stretch_->events_read() - std::min(judged_, stretch_->events_read()) : 0;
    if (!has_rings_) link_.give_up_rings();
  }
  if (batch && stretch_->done()) {
    done_ = batch->status.state != ProcessState::Detached;
    stretch_.reset();
  }
  return batch;
}

bool TracedProcess::stand_by() {
  header().heartbeat = monotonic_now();
  return state_of(link_, until_) == ProcessState::Running;
}

void TracedProcess::let_go() {
  letting_go_ = true;
  if (stretch_) stretch_->let_go(ProcessState::Running);
}

void TracedProcess::renew() {
  if (stretch_ && !letting_go_) stretch_->let_go(ProcessState::Detached);
}

bool TracedProcess::is_corrupt_and_alive() const {
  return state_of(link_, until_) == ProcessState::Corrupt && link_.pidfd && !link_.has_ended();
}

void TracedProcess::release_read_pages() {
  constexpr uint64_t kChunksKept = 64;
  if (header().free_given - released_at_ < kChunksKept) return;
  released_at_ = header().free_given;
  // The pages are shared, so none of their contents is lost, and the first may hold more than chunks.
  const size_t skipped = offsetof(ring::Region, chunks) / getpagesize() * getpagesize();
  madvise(reinterpret_cast<std::byte*>(&*link_.region) + skipped,
          offsetof(ring::Region, definitions) - skipped, MADV_DONTNEED);
}

void TracedProcess::note_judged(uint64_t events) { judged_ = events; }

}  // namespace coldtrace
