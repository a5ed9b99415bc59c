// The variables by which launchers tell a process its job and its rank. Traces record these.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace coldtrace {

struct Launcher {
  std::string_view rank;
  std::string_view size;
  std::array<std::string_view, 4> job;  // Together they identify it. The first is fit to be shown.
};

// One launcher may run inside another, so the innermost come first.
inline constexpr auto kLaunchers = std::to_array<Launcher>({
    {"RANK",
     "WORLD_SIZE",
     {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR", "MASTER_PORT"}},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", {"OMPI_MCA_ess_base_jobid", "PMIX_NAMESPACE"}},
    {"PMI_RANK", "PMI_SIZE", {"PMI_JOBID"}},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
});

// Of an entry of the environment, NAME=VALUE.
inline bool is_job_variable(std::string_view entry) {
  const std::string_view name(entry.data(), std::min(entry.find('='), entry.size()));
  return !name.empty() && std::ranges::any_of(kLaunchers, [name](const Launcher& launcher) {
    return name == launcher.rank || name == launcher.size || std::ranges::count(launcher.job, name) > 0;
  });
}

}  // namespace coldtrace
