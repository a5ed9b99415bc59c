#pragma once

#include "collector/analysis/own_queue.h"

namespace coldtrace {

// Follows what one thread pays in every step, or after every pause, which no spike would show.
class ThreadHabits {
 public:
  ThreadHabits(ProcessContext& process, const OwnQueue& queue) : process_(process), queue_(queue) {}

  // For a gap in which the thread had nothing on the device, and was not plainly at work.
  void note_pause(Nanos length) { pause_ = std::max(pause_, length); }
  // The pause before the present step, or the one that is about to begin.
  Nanos idle_before() const { return waking_ ? waking_->pause : pause_; }

  // Give it every call, before the queue takes it in. `longer` is by how much its work outran the usual.
  void observe(const Link& link, const DeviceOp* work, const Load& load, Nanos longer, bool cold);
  void on_step(const Step& step, Nanos time, bool cold);

 private:
  bool was_held_up(const Call& call) const;
  void follow_waking(const Link& link, const Load& load, Nanos longer, bool cold);
  void follow_holds(const Link& link, const DeviceOp* work, bool cold);

  ProcessContext& process_;
  const OwnQueue& queue_;
  Nanos pause_ = 0;
  std::optional<Waking> waking_;
  bool waking_is_spoilt_ = false;  // by a first call, or a rival
  std::deque<Hold> holds_;         // not yet dealt out
  std::vector<Hold> in_step_;
  Nanos drained_at_ = 0;  // when the last hold returned, if it had waited for the device
};

}  // namespace coldtrace
