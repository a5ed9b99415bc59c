#include <unistd.h>

#include <stdexcept>

#include "collector/cli/analyse.h"
#include "collector/cli/terminal.h"
#include "collector/cli/verbs.h"
#include "collector/report/gate.h"

namespace coldtrace {

int run_check(const CheckOptions& options) {
  const std::optional<Nanos> max_stall = options.max_stall.empty() ? 0 : parse_time(options.max_stall);
  if (!max_stall)
    throw std::runtime_error("--max-stall " + options.max_stall +
                             " is not a time; give one with its unit, such as 5ms");
  const GateRule rule{options.kinds, options.kinds.empty() || options.after_warmup, *max_stall};
  const Report report = analyse(options.paths, options.warmup_until);
  const GateResult result = apply_gate(report, rule);
  print(gate_text(report, rule, result, wants_colour(STDOUT_FILENO)));
  return result.passed() ? 0 : kExitFailedCheck;
}

}  // namespace coldtrace
