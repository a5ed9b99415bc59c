#include <sys/wait.h>

#include <cstring>

#include "collector/cli/option_values.h"
#include "collector/cli/terminal.h"
#include "collector/cli/traced_command.h"
#include "collector/cli/verbs.h"
#include "collector/events/base_name.h"
#include "collector/report/plain_text.h"
#include "common/settings.h"

namespace coldtrace {
namespace {

int refuse_command(const std::string& name, int error) {
  constexpr int kExitCannotRun = 126;
  constexpr int kExitMissing = 127;
  say("cannot run " + name + " (" + std::strerror(error) + "); " +
      (error == ENOENT ? "check its spelling, or give its path" : "check that it is an executable program"));
  return error == ENOENT ? kExitMissing : kExitCannotRun;
}

}  // namespace

int run_record(const RecordOptions& options) {
  if (options.command.empty())
    throw std::runtime_error("no command to trace; use coldtrace record -- CMD...");
  check_trace_destination(options.output, options.force);
  // A shell that is set up for a plan or for `attach` has this, and nobody means to record nothing.
  if (is_word(setting("COLDTRACE_LEVEL"), "off")) unsetenv("COLDTRACE_LEVEL");
  if (!options.level.empty()) setenv("COLDTRACE_LEVEL", options.level.c_str(), 1);
  if (options.graph_nodes) setenv("COLDTRACE_GRAPH_NODES", "1", 1);

  const std::optional<Nanos> hang_after = options.hang_after.empty()
                                              ? hang_after_from_environment()
                                              : hang_option("--hang-after", options.hang_after);

  TracedCommand command;
  if (const int error = command.start(options.command)) return refuse_command(options.command[0], error);
  // Only now, so that a mistyped command costs no earlier trace.
  Recording recording(create_output({options.output, base_name(options.command[0]),
                                     static_cast<uint32_t>(command.pid()), options.force}),
                      hang_after);
  const int status = command.collect_into(recording);
  recording.finish_and_print();
  if (WIFSIGNALED(status)) die_by(WTERMSIG(status));
  return WEXITSTATUS(status);
}

}  // namespace coldtrace
