#include "agent/timing/event_pool.h"

#include "agent/clock.h"
#include "agent/relaxed_capture.h"

namespace coldtrace::agent::timing {

EventPool::Pair* EventPool::next_free() {
  if (submitted_ - read_ == pairs_.size()) return nullptr;
  // Making an event costs more than a sample, so the first few are used again where possible.
  if (!has_unread()) submitted_ = read_ = 0;
  Pair& pair = pairs_[submitted_ % pairs_.size()];
  for (void** event : {&pair.before, &pair.after}) {
    void* made = *event;
    if (made == nullptr && driver.create_event(&made, 0) != kSuccess) return nullptr;
    *event = made;
  }
  return &pair;
}

void EventPool::read(RingWriter& ring) {
  const RelaxedCapture relaxed;
  for (; has_unread(); ++read_) {
    Pair& pair = pairs_[read_ % pairs_.size()];
    float milliseconds = 0;
    const int result = driver.time_between(&milliseconds, pair.before, pair.after);
    if (result == kNotReady) return;
    if (result != kSuccess || !(milliseconds >= 0)) continue;
    pair.record.elapsed = static_cast<uint64_t>(static_cast<double>(milliseconds) * kMillisecond);
    ring.write(&pair.record, sizeof pair.record);
  }
}

}  // namespace coldtrace::agent::timing
