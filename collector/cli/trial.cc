#include "collector/cli/trial.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <cstring>

#include "collector/cli/terminal.h"
#include "collector/cli/trace_files.h"
#include "collector/cli/traced_command.h"
#include "collector/cli/verbs.h"
#include "collector/fix/until.h"
#include "collector/host/system.h"
#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

constexpr Nanos kLongRun = 30 * kSecond;

std::string hint_for_long_run(const std::string& until) {
  if (until.empty())
    return "still waiting for the command to end; for a service or a long run, press Ctrl-C and give --until "
           "first-step";
  return until == kFirstStep ? "still waiting for a first step; a service that launches no kernel before its "
                               "first request must be sent one"
                             : "still waiting for an NVTX mark or range named exactly " + until;
}

Descriptor open_for_trial(const std::string& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, 0600));
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot open " + path);
  return file;
}

// Returns what went wrong, if anything.
std::string record_trial(const TrialRequest& request, OutputFile output) {
  unsetenv("COLDTRACE_PLAN");
  setenv("COLDTRACE_LEVEL", request.is_for_diagnosis ? "full" : "light", 1);
  for (const auto& [name, value] : request.variables) setenv(name.c_str(), value.c_str(), 1);
  std::optional<Until> until;
  if (!request.until.empty()) until.emplace(request.until);
  TracedCommand command({.watches_start = request.is_for_diagnosis, .until = until ? &*until : nullptr});
  if (const int error = command.start(request.command))
    return "cannot be run, as " + shell_word(request.command[0]) + " is no program (" + std::strerror(error) +
           "; for variables or a pipe, use env or sh -c)";
  Recording recording(std::move(output));
  const int status = command.collect_into(recording);
  recording.finish();
  if (command.was_stopped() || status == 0) return {};
  return WIFSIGNALED(status) ? "was killed by signal " + std::to_string(WTERMSIG(status)) + " (" +
                                   strsignal(WTERMSIG(status)) + ")"
                             : "ended with status " + std::to_string(WEXITSTATUS(status));
}

// In a process of its own, since a recording changes variables, signals and scheduling for good.
std::string record_in_child(const TrialRequest& request, const std::string& trace, const Signals& signals,
                            const std::function<void()>& before_dying) {
  const Descriptor input = open_for_trial("/dev/null", O_RDONLY);
  const Descriptor log =
      open_for_trial(request.stem.string() + ".log", O_WRONLY | O_CREAT | O_EXCL | O_APPEND);
  OutputFile output{open_for_trial(trace, O_WRONLY | O_CREAT | O_EXCL), trace};
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a run");
  const std::array<Descriptor, 2> pipe = {Descriptor(ends[0]), Descriptor(ends[1])};
  if (child == 0) {
    sigprocmask(SIG_SETMASK, &signals.original_mask(), nullptr);
    dup2(input.get(), STDIN_FILENO);
    dup2(log.get(), STDOUT_FILENO);
    dup2(log.get(), STDERR_FILENO);
    try {
      write_all(pipe[1].get(), record_trial(request, std::move(output)));
    } catch (const std::exception& error) {
      write_all(pipe[1].get(), std::string("could not be traced: ") + error.what());
    }
    _exit(0);
  }
  int status = 0;
  int ending_signal = 0;
  Nanos hint_at = request.is_for_diagnosis ? monotonic_now() + kLongRun : kLatestTime;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (monotonic_now() > hint_at) {
      say(hint_for_long_run(request.until));
      hint_at = kLatestTime;
    }
    const std::optional<siginfo_t> signal = signals.wait(20 * kMillisecond);
    if (!signal) continue;
    ending_signal = signal->si_signo;
    if (signal->si_code != SI_KERNEL) kill(child, ending_signal);  // The terminal's has reached it already.
  }
  if (ending_signal != 0) {
    before_dying();
    die_by(ending_signal);
  }
  std::array<char, 1024> text{};
  if (read(pipe[0].get(), text.data(), text.size() - 1) > 0) return text.data();
  return status == 0 ? "" : "could not be traced, since its collector was killed";
}

// Until the slowest process has ended its first step. What is set up later counts too, or moving work there
// would pass for a gain.
Nanos cold_time_of(const Report& report, Nanos started_at, bool with_later_stalls) {
  Nanos longest = 0;
  for (size_t index = 0; index < report.processes.size(); ++index) {
    const ProcessSummary& process = report.processes[index];
    const Startup& startup = process.startup;
    Nanos later = startup.later_stalls;
    for (const Finding& finding : report.findings)
      later += finding.process == index && finding.leading_cause() == Cause::OutOfMemory ? finding.lost : 0;
    if (!process.info.devices_with_context().empty() || process.launches > 0)
      longest = std::max(
          longest, startup.began_at + startup.first_step - started_at + (with_later_stalls ? later : 0));
  }
  return longest;
}

}  // namespace

Trial run_trial(const TrialRequest& request, const Signals& signals,
                const std::function<void()>& before_dying) {
  const std::string trace = request.stem.string() + ".ctrace";
  const Nanos started_at = monotonic_now();
  Trial trial{record_in_child(request, trace, signals, before_dying)};
  if (!trial.failure.empty()) return trial;
  Analysis analysis;
  MarkSearch mark(request.until);
  read_traces({trace}, [&](Batch batch) {
    mark.observe(batch);
    analysis.consume(std::move(batch));
  });
  trial.report = analysis.finish();
  trial.cold_time = cold_time_of(trial.report, started_at, request.until.empty());
  if (trial.cold_time == 0) {
    trial.failure = "did not use the GPU, or cleared LD_PRELOAD before it did";
  } else if (!request.until.empty() && request.until != kFirstStep) {
    if (!mark.time()) trial.failure = "ended without an NVTX mark or range named " + request.until;
    trial.cold_time = mark.time().value_or(started_at) - started_at;
  }
  return trial;
}

}  // namespace coldtrace
