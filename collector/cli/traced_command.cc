#include "collector/cli/traced_command.h"

#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>

#include "collector/cli/terminal.h"
#include "common/scheduling.h"

namespace coldtrace {
namespace {

std::string appended_to_variable(const char* name, const std::string& entry) {
  std::string before = environment(name);
  if (std::ranges::count(split(before, ":"), entry) > 0) return before;
  return before.empty() ? entry : before + ":" + entry;
}

}  // namespace

std::filesystem::path agent_library() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" /
         "libcoldtrace.so";
}

std::map<std::string, std::string> preload_variables() {
  const std::filesystem::path library = agent_library();
  if (!std::filesystem::exists(library)) {
    throw std::runtime_error(library.string() +
                             " is missing; keep the command and the library in their installed layout");
  }
  // LD_PRELOAD splits at spaces, and the search path does not.
  if (library.string().find(' ') == std::string::npos)
    return {{"LD_PRELOAD", appended_to_variable("LD_PRELOAD", library)}};
  return {{"LD_LIBRARY_PATH", appended_to_variable("LD_LIBRARY_PATH", library.parent_path())},
          {"LD_PRELOAD", appended_to_variable("LD_PRELOAD", library.filename())}};
}

int TracedCommand::start(const std::vector<std::string>& command) {
  for (const auto& [name, value] : preload_variables()) setenv(name.c_str(), value.c_str(), 1);
  setenv("COLDTRACE_SOCKET", listener_.name().c_str(), 1);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &signals_.original_mask());
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&child_, arguments[0], nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  // Only now: what the sentinel gets, the command must have got, and it is to inherit what the user set.
  if (error == 0) sentinel_.emplace();
  reset_scheduling();
  if (error == 0 && options_.watches_start) start_watch_.emplace(child_);
  symbolizer_.emplace();
  return error;
}

int TracedCommand::collect_into(Recording& recording) {
  while (true) {
    // Ends are seen before admitting, so that an agent that came at the last moment is not missed.
    reap_children();
    const std::set<pid_t> orphans = status_ ? orphans_.running() : std::set<pid_t>();
    admit_agents();
    poll_agents(recording);
    if (options_.until == nullptr) recording.watch_for_hangs();
    stop_if_due();
    if (status_ && (was_stopped() ? orphans.empty() && agents_.empty() : is_finished(orphans)))
      return *status_;
    if (const std::optional<siginfo_t> signal = signals_.wait(Recording::kPollInterval)) {
      handle(*signal);
    } else if (sentinel_) {
      sentinel_->forget_old_signals();
    }
  }
}

// The command is asked first, since it may want to end its workers itself.
void TracedCommand::stop_if_due() {
  constexpr Nanos kGracePeriod = 15 * kSecond;
  const auto all = [this] {
    const std::set<pid_t> children = orphans_.running();
    return with_descendants({children.begin(), children.end()});
  };
  if (!was_stopped() && options_.until != nullptr && (!status_ || *status_ == 0) &&
      options_.until->is_reached(all))
    stopped_at_ = monotonic_now();
  if (!was_stopped()) return;
  const Nanos waited = monotonic_now() - stopped_at_;
  if (!status_ && told_to_end_.contains(child_) && waited < kGracePeriod / 3) return;
  for (const pid_t pid : status_ || told_to_end_.contains(child_) ? all() : std::vector{child_}) {
    if (told_to_end_.insert(pid).second) kill(pid, SIGTERM);
    if (waited > kGracePeriod) kill(pid, SIGKILL);
  }
}

void TracedCommand::reap_children() {
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (sentinel_) sentinel_->note_ended(ended);
    if (ended != child_ || status_) continue;
    status_ = status;
    ended_at_ = monotonic_now();
    sentinel_.reset();
  }
}

void TracedCommand::poll_agents(Recording& recording) {
  for (Agent& agent : agents_) {
    std::optional<Batch> batch = agent.process.poll();
    if (!batch) continue;
    // A handler may then end the program with status 0, out of a hang.
    if (is_interrupted_ && batch->info && batch->info->ended_at != 0)
      batch->info->facts["exit"] = "interrupted";
    if (start_watch_) start_watch_->add_to(*batch, agent.pid);
    if (options_.until != nullptr && !was_stopped()) options_.until->observe(*batch);
    saw_launch_ = saw_launch_ || std::ranges::any_of(batch->calls, &Call::runs_kernels);
    recording.consume(std::move(*batch));
  }
  agents_.remove_if([](const Agent& agent) { return agent.process.done(); });
}

bool TracedCommand::is_finished(const std::set<pid_t>& orphans) {
  if (agents_.empty() && (orphans.empty() || is_interrupted_)) return true;
  // Many helpers outlive their program by a moment.
  if (monotonic_now() < ended_at_ + kSecond) return false;
  // With the GPU's work done, what is left is more likely a helper that never ends, such as an ssh-agent.
  if (agents_.empty() && saw_launch_) {
    say("pid " + std::to_string(*orphans.begin()) +
        " outlives the command, and is not traced from here on; to trace it, have the command wait for it");
    return true;
  }
  if (monotonic_now() > ended_at_ + 4 * kSecond && !std::exchange(has_explained_wait_, true)) {
    say("the command has ended, but pid " +
        (agents_.empty() ? std::to_string(*orphans.begin()) + " still runs, and may yet use the GPU"
                         : std::to_string(agents_.front().process.info().pid) + " is still being traced") +
        "; Ctrl-C ends the recording");
  }
  return false;
}

void TracedCommand::admit_agents() {
  const auto unless_refused = [](const auto& attempt) {
    try {
      return attempt();
    } catch (const std::runtime_error& error) {
      say(std::string("a process is not traced: ") + error.what());
      return true;
    }
  };
  while (unless_refused([this] {
    Descriptor connection = listener_.accept_connection();
    if (!connection) return false;
    yet_to_greet_.push_back(std::move(connection));
    return true;
  })) {
  }
  yet_to_greet_.remove_if([&](const Descriptor& connection) {
    return unless_refused([&] {
      std::optional<AgentLink> link = receive_agent(connection.get());
      if (!link) return false;
      say_in_debug("collecting from pid " + std::to_string(link->pid));
      agents_.emplace_back(std::move(*link), *symbolizer_, peer_of(connection.get()).pid);
      return true;
    });
  });
}

void TracedCommand::handle(const siginfo_t& signal) {
  // The user's own signals tell a running command something else than to end.
  if (status_ || (signal.si_signo != SIGUSR1 && signal.si_signo != SIGUSR2)) is_interrupted_ = true;
  if (status_) {
    for (Agent& agent : agents_) agent.process.let_go();
    return;
  }
  const bool went_to_group = sentinel_->also_got(signal.si_signo);
  // What the terminal sends has reached the command already, except a hang-up of our own session.
  const bool has_reached_it = signal.si_code == SI_KERNEL ? signal.si_signo != SIGHUP || getsid(0) != getpid()
                                                          : went_to_group && getpgid(child_) == getpgrp();
  if (!has_reached_it) kill(child_, signal.si_signo);
}

}  // namespace coldtrace
