#include "collector/cli/witness.h"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace coldtrace {

Witness::Witness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  line_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  const timeval patience{1, 0};
  setsockopt(line_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDOUT_FILENO);
  const std::array<char*, 2> arguments = {const_cast<char*>(kWitnessName), nullptr};
  if (posix_spawn(&pid_, "/proc/self/exe", &actions, nullptr, arguments.data(), &arguments[1]) != 0)
    pid_ = -1;
  posix_spawn_file_actions_destroy(&actions);
}

Witness::~Witness() {
  if (pid_ < 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Witness::also_got(int signal) const {
  int answer = 0;
  return pid_ >= 0 && send(line_.get(), &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
         recv(line_.get(), &answer, sizeof answer, 0) > 0 && answer == signal;
}

int run_witness() {
  prctl(PR_SET_NAME, kWitnessName);
  for (int signal = 0; recv(STDIN_FILENO, &signal, sizeof signal, 0) > 0;) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, signal);
    // A service manager goes through its processes one by one.
    const timespec straggle{0, 20'000'000};
    const int answer = sigtimedwait(&asked, nullptr, &straggle);
    send(STDIN_FILENO, &answer, sizeof answer, MSG_NOSIGNAL);
  }
  return 0;
}

}  // namespace coldtrace
