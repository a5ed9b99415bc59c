// Whether a run passes as a test.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

struct GateRule {
  std::vector<std::string> kinds;  // empty for all
  bool after_warmup_only = true;
  Nanos forgiven_below = 0;
};

struct GateResult {
  std::vector<std::string> doubts;  // why the run proves nothing, each with its fix
  std::vector<const Finding*> failures;
  size_t forgiven = 0;
  size_t misses = 0;  // of the deadline

  bool passed() const { return doubts.empty() && failures.empty() && misses == 0; }
};

GateResult apply_gate(const Report& report, const GateRule& rule);

std::string gate_text(const Report& report, const GateRule& rule, const GateResult& result, bool colour);

}  // namespace coldtrace
