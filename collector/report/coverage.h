// How far a trace can be trusted, which every form of the report says before any finding.
#pragma once

#include "collector/analysis/job/jobs.h"

namespace coldtrace {

struct Coverage {
  uint64_t events = 0;
  uint64_t dropped = 0;
  uint64_t late = 0;
  Nanos duration = 0;
  std::vector<std::string> gaps;                    // why the trace is incomplete; empty if it is whole
  std::map<std::string, std::string> unavailable;   // each missing source, with the reason and the fix
  std::map<std::string, std::string> reason_codes;  // by source, for those that have one
};

// The sentence for a value of ProcessInfo::unavailable. One that is not a known code is shown as it is.
std::string explain_unavailable(const std::string& stored);

Coverage coverage_of(const Report& report);

// The time from the start of the whole trace, across processes that may be on different hosts.
Nanos since_start(const Report& report, const ProcessSummary& process, Nanos time);
// What to add to any of the process's times for that. It leaves out the drift of its clock during the run.
inline Nanos shift_of(const Report& report, const ProcessSummary& process) {
  return since_start(report, process, process.first_at) - process.first_at;
}

bool saw_no_call(const Report& report);
// What to do about that.
const char* advice_for_no_call(const Report& report);

// True if no process got past warm-up.
bool is_never_warm(const Report& report);
// Why one did not, and what to do.
std::string why_never_warm(const Report& report);

// Its script, if it runs one.
std::string program_name(const ProcessInfo& info);
// "app (pid 4121)", or "app (rank 3, pid 4121)"
std::string process_label(const ProcessSummary& process);

}  // namespace coldtrace
