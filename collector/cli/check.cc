#include <unistd.h>

#include <algorithm>

#include "collector/cli/analyse.h"
#include "collector/cli/terminal.h"
#include "collector/cli/verbs.h"
#include "collector/report/gate.h"
#include "collector/report/plain_text.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

// The shell cuts `--fail-on spike, first-call` in two, and the second kind arrives as a trace's name.
void refuse_unquoted_list(const CheckOptions& options) {
  if (options.kinds.empty()) return;
  for (const std::string& path : options.paths) {
    const std::string kind = normalised(path.substr(0, path.find(',')));
    if (std::ranges::count(kKindNames, kind) != 0 && access(path.c_str(), F_OK) != 0)
      throw std::runtime_error(path + " was taken for a trace; put the whole list of --fail-on in quotes");
  }
}

}  // namespace

int run_check(const CheckOptions& options) {
  refuse_unquoted_list(options);
  const std::optional<Nanos> deadline = time_option("--deadline", options.deadline);
  const GateRule rule{kinds_option("--fail-on", options.kinds), options.kinds.empty() || options.after_warmup,
                      time_option("--max-stall", options.max_stall).value_or(0)};
  // Each is a run of its own, so that a good one cannot vouch for one that proves nothing.
  std::string text;
  size_t failed = 0;
  for (const std::string& path : options.paths) {
    const Report report = analyse({path}, {options.units, deadline});
    const GateResult result = apply_gate(report, rule);
    if (options.paths.size() > 1) text += printable(path) + ":\n";
    text +=
        gate_text(report, rule, result, wants_colour(STDOUT_FILENO)) + (options.paths.size() > 1 ? "\n" : "");
    failed += result.passed() ? 0 : 1;
  }
  if (options.paths.size() > 1)
    text += (failed > 0 ? "Failed: " + std::to_string(failed) + " of " : "Passed: all ") +
            std::to_string(options.paths.size()) + " runs.\n";
  print(text);
  return failed == 0 ? 0 : kExitFailedCheck;
}

}  // namespace coldtrace
