#pragma once

#include <csignal>
#include <optional>

#include "collector/host/descriptor.h"
#include "collector/host/own_turn.h"

namespace coldtrace {

// Takes the signals that would end a collector before it has finished its file. Make it before any
// thread, so that all of them inherit the mask.
class Signals {
 public:
  Signals();

  // Sleeps for at most `timeout`, and returns the signal that ended the sleep.
  std::optional<siginfo_t> wait(Nanos timeout) const;
  // The same, but it also ends when there is input at that descriptor.
  std::optional<siginfo_t> wait(Nanos timeout, int descriptor) const;
  // What a traced command should start with.
  const sigset_t& original_mask() const { return original_mask_; }

 private:
  sigset_t awaited_{};
  sigset_t original_mask_{};
  mutable Descriptor pending_;           // readable when one has come
  mutable std::optional<OwnTurn> turn_;  // from one wait to the next
};

// Ends this process by that signal, without a core dump of its own.
[[noreturn]] void die_by(int signal);

}  // namespace coldtrace
