#pragma once

#include <map>

#include "collector/events/host_samples.h"
#include "collector/host/system.h"

namespace coldtrace {

// The CPU quotas of a process's cgroup and of those above it, in either version.
class QuotaWatch {
 public:
  // The files that say which cgroups the process is in, and where cgroups are mounted.
  explicit QuotaWatch(std::string membership, const std::string& mounts = "/proc/self/mountinfo");

  // Reading a cgroup's counters costs every CPU a little, so it is rare unless a thread was `delayed`.
  void look(Nanos now, bool delayed, std::vector<HostSample>& host_samples);
  // False if the process's cgroup cannot be found.
  bool can_see() const { return can_see_; }

 private:
  struct Limit {
    KernelFile stat;
    host_sample::Throttled last;
  };

  void find_limits(bool is_first);

  std::string membership_;
  int version_ = 0;
  std::string root_;  // the cgroup that is mounted
  std::string mount_;
  std::map<std::string, Limit> limits_;  // by folder
  bool can_see_ = false;
  Nanos found_at_ = 0;
  Nanos read_at_ = 0;
};

}  // namespace coldtrace
