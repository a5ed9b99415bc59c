#include <spdlog/fmt/fmt.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "collector/cli/analyse.h"
#include "collector/cli/new_file.h"
#include "collector/cli/plan.h"
#include "collector/cli/terminal.h"
#include "collector/cli/trace_files.h"
#include "collector/cli/traced_command.h"
#include "collector/report/plain_text.h"

namespace coldtrace {

PlanBuilder::Plan make_plan(const std::vector<std::string>& traces) {
  PlanBuilder builder;
  read_traces(traces, [&](const Batch& batch) { builder.consume(batch); });
  return builder.finish();
}

void write_plan(const PlanBuilder::Plan& plan, const std::string& path) {
  write_new_file(path, [&](const std::string& draft) {
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(draft, std::ios::binary);
    file << plan.file << std::flush;
    // A service often runs as another user than the one who made its plan.
    const mode_t mask = umask(0);
    umask(mask);
    std::filesystem::permissions(draft, static_cast<std::filesystem::perms>(0644 & ~mask));
  });
}

int run_plan(const PlanOptions& options) {
  check_output(options.output, options.force, options.paths);
  const PlanBuilder::Plan plan = make_plan(options.paths);
  if (plan.processes == 0) {
    throw std::runtime_error(
        "no process in that trace was seen to make a CUDA context, so there is nothing to plan; record the "
        "program "
        "from its start with coldtrace record");
  }
  write_plan(plan, options.output);
  std::string text = fmt::format("Wrote {}: {}, with {} and {}.\n", printable(options.output),
                                 counted(plan.processes, "process", "processes"),
                                 counted(plan.code, "piece of GPU code", "pieces of GPU code"),
                                 counted(plan.kernels, "kernel", "kernels"));
  if (plan.without_notes > 0) {
    text +=
        "The trace does not say which code was loaded, or what came before cuInit. So the plan starts "
        "nothing early, and\n"
        "only sets limits. For a whole plan, record the program from its start with this version.\n";
  } else if (plan.late_starters > 0) {
    text += fmt::format(
        "For {}, the work begins only once the program has made its context; docs/reference/methods.md says "
        "why.\n",
        counted(plan.late_starters, "process", "processes"));
  }
  print(text +
        printable(fmt::format("Next: COLDTRACE_PLAN={} COLDTRACE_LEVEL=off LD_PRELOAD={} CMD...",
                              shell_word(std::filesystem::absolute(options.output).string()),
                              shell_word(agent_library().string()))) +
        "\n");
  return 0;
}

}  // namespace coldtrace
