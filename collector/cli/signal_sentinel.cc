#include "collector/cli/signal_sentinel.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <thread>

#include "collector/host/system.h"

namespace coldtrace {
namespace {

void end_child(pid_t pid) {
  if (pid < 0) return;
  kill(pid, SIGKILL);
  waitpid(pid, nullptr, 0);
}

std::vector<int> open_descriptors_from(int first) {
  std::vector<int> descriptors;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    if (const auto number = static_cast<int>(number_in(entry.path().filename().string())); number >= first)
      descriptors.push_back(number);
  }
  return descriptors;
}

// For an image with no `cat`.
pid_t fork_idle_child(int input) {
  const std::vector<int> others = open_descriptors_from(STDOUT_FILENO);
  const pid_t child = fork();
  if (child != 0) return child;
  prctl(PR_SET_NAME, "cat");
  dup2(input, STDIN_FILENO);
  for (const int descriptor : others) close(descriptor);
  char byte = 0;
  _exit(static_cast<int>(read(STDIN_FILENO, &byte, 1)));
}

}  // namespace

SignalSentinel::~SignalSentinel() { end_child(pid_); }

void SignalSentinel::start() {
  pid_ = -1;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const Descriptor theirs(ends[0]);
  input_ = Descriptor(ends[1]);  // Its closing ends the sentinel, even if we are killed.

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  for (const int descriptor : open_descriptors_from(STDERR_FILENO))
    posix_spawn_file_actions_addclose(&actions, descriptor);
  const std::array<char*, 2> arguments = {const_cast<char*>("cat"), nullptr};
  if (posix_spawn(&pid_, "/bin/cat", &actions, nullptr, arguments.data(), &arguments[1]) != 0)
    pid_ = fork_idle_child(theirs.get());
  posix_spawn_file_actions_destroy(&actions);
}

void SignalSentinel::take_pending() {
  const std::string status = read_text("/proc/" + std::to_string(pid_) + "/status");
  // A /proc of another pid namespace shows someone else.
  if (number_in(labelled(status, "PPid:")) != getpid()) return;
  const auto pending = static_cast<uint64_t>(number_in(labelled(status, "ShdPnd:"), 16));
  if (pending == 0) return;
  signals_ |= pending;
  // Only a new process has none pending.
  const pid_t spent = pid_;
  start();
  end_child(spent);
}

bool SignalSentinel::also_got(int signal) {
  const uint64_t bit = uint64_t{1} << (signal - 1);
  take_pending();
  if ((signals_ & bit) == 0) {
    // A service manager goes through its processes one by one.
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    take_pending();
  }
  return (std::exchange(signals_, signals_ & ~bit) & bit) != 0;
}

void SignalSentinel::forget_old_signals() {
  if (monotonic_now() < forget_at_) return;
  signals_ = 0;
  take_pending();
  forget_at_ = monotonic_now() + kSecond / 4;
}

}  // namespace coldtrace
