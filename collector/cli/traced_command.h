#pragma once

#include <filesystem>

#include "collector/cli/orphans.h"
#include "collector/cli/recording.h"
#include "collector/cli/signal_sentinel.h"
#include "collector/cli/signals.h"
#include "collector/fix/until.h"
#include "collector/startup/start_watch.h"

namespace coldtrace {

// The library that belongs with this command, whether or not it is there.
std::filesystem::path agent_library();
// The variables that preload it, with what they hold already.
std::map<std::string, std::string> preload_variables();

struct CommandOptions {
  bool watches_start = true;
  Until* until = nullptr;  // where to stop the command
};

// A command run under the preload, and all the agents in its process tree.
class TracedCommand {
 public:
  // Throws std::system_error if coldtrace itself cannot get ready.
  explicit TracedCommand(CommandOptions options = {}) : options_(options) {}

  // Returns 0, or the errno that kept the command from running.
  int start(const std::vector<std::string>& command);
  pid_t pid() const { return child_; }

  // Collects until the command and every traced process have ended and, while no kernel has been launched,
  // whatever the command has left running. Returns the command's wait status.
  int collect_into(Recording& recording);
  // True if it was told to end, because it had got as far as it was to go.
  bool was_stopped() const { return stopped_at_ != 0; }

 private:
  struct Agent {
    Agent(AgentLink link, Symbolizer& symbolizer, pid_t pid)
        : process(std::move(link), symbolizer, ReadUntil::Death), pid(pid) {}

    TracedProcess process;
    pid_t pid;  // in our namespace
  };

  void stop_if_due();
  void reap_children();
  void admit_agents();
  void poll_agents(Recording& recording);
  bool is_finished(const std::set<pid_t>& orphans);
  void handle(const siginfo_t& signal);

  CommandOptions options_;
  Signals signals_;
  std::optional<SignalSentinel> sentinel_;
  Listener listener_;
  Orphans orphans_;
  std::optional<Symbolizer> symbolizer_;
  std::list<Descriptor> yet_to_greet_;
  std::optional<StartWatch> start_watch_;
  std::list<Agent> agents_;
  pid_t child_ = 0;
  std::optional<int> status_;
  Nanos ended_at_ = 0;
  Nanos stopped_at_ = 0;
  std::set<pid_t> told_to_end_;
  bool saw_launch_ = false;
  bool is_interrupted_ = false;
  bool has_explained_wait_ = false;
};

}  // namespace coldtrace
