#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// Groups the processes by their communicators and their launcher's variables. Those that have neither go by
// their program. A process that works alone is in no job.
std::vector<Job> find_jobs(const Report& report);

// Short and fit to be shown. Empty for a process with no launcher and no communicator.
std::string job_id_of(const ProcessSummary& process);

// The ranks of each communicator.
struct Member {
  size_t process = 0;
  const CommunicatorLog* log = nullptr;
};
std::map<uint64_t, std::vector<Member>> members_of(const Job& job, const Report& report);

}  // namespace coldtrace
