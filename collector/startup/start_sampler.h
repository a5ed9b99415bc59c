#pragma once

#include "collector/attach/remote_python.h"
#include "collector/frameworks/stack_role.h"
#include "collector/host/system.h"

namespace coldtrace {

// Samples, from outside, what the main thread of one starting process does.
class StartSampler {
 public:
  explicit StartSampler(int pid);

  // The sample stands for the time since the last. False once the process has gone.
  bool sample();
  // The next sample stands only for the time from now on.
  void skip_to_now() { sampled_at_ = in_kernel_since_ = monotonic_now(); }
  // Moves what has been seen into one of the process's batches.
  void hand_over(Batch& batch);
  // False if it runs a Python whose stack cannot be read.
  bool sees_all() const { return python_ || !is_python_; }

 private:
  void follow_exec(const TaskStat& stat);
  StartRole role_now();
  void note_activity(StartRole role, Nanos now);
  void note_reads(const TaskStat& stat, bool may_count, Nanos now);
  NameId define(const std::string& name);

  int pid_;
  std::string folder_ = "/proc/" + std::to_string(pid_);
  KernelFile stat_{folder_ + "/task/" + std::to_string(pid_) + "/stat"};
  KernelFile io_{folder_ + "/io"};
  Nanos sampled_at_ = monotonic_now();

  std::string executable_;
  std::optional<RemotePython> python_;
  bool is_python_ = false;
  int searches_left_ = 0;  // for the interpreter, which the dynamic loader may be yet to map
  bool has_begun_script_ = false;

  std::optional<StartRole> last_role_;  // of the last of `activities_`
  std::vector<HostSample> activities_;
  std::vector<HostSample> reads_;
  int64_t bytes_read_ = 0;
  int64_t bytes_fetched_ = 0;
  int64_t user_ticks_ = 0;
  Nanos in_kernel_since_ = sampled_at_;
  std::map<std::string, NameId> ids_;
  std::map<NameId, std::string> new_names_;
};

}  // namespace coldtrace
