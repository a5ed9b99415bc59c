#include "collector/cli/signals.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

namespace coldtrace {

Signals::Signals() {
  sigemptyset(&awaited_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) sigaddset(&awaited_, number);
  // With these two held off, a closed stderr or a full quota is an error like any other.
  sigset_t blocked = awaited_;
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  sigprocmask(SIG_SETMASK, &blocked, &original_mask_);
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, a child's status is lost.
}

std::optional<siginfo_t> Signals::wait(Nanos timeout) const {
  const timespec length{timeout / kSecond, timeout % kSecond};
  siginfo_t received{};
  turn_.reset();
  const bool has_come = sigtimedwait(&awaited_, &received, &length) > 0;
  turn_.emplace();
  return has_come ? std::optional(received) : std::nullopt;
}

std::optional<siginfo_t> Signals::wait(Nanos timeout, int descriptor) const {
  if (!pending_) pending_ = Descriptor(signalfd(-1, &awaited_, SFD_CLOEXEC));
  std::array<pollfd, 2> inputs{{{pending_.get(), POLLIN, 0}, {descriptor, POLLIN, 0}}};
  turn_.reset();
  poll(inputs.data(), inputs.size(), static_cast<int>(timeout / kMillisecond));
  return wait(0);
}

void die_by(int signal) {
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
  _exit(128 + signal);  // Pid 1 cannot kill itself.
}

}  // namespace coldtrace
