#pragma once

#include <map>
#include <set>

#include "collector/events/host_samples.h"
#include "collector/host/system.h"

namespace coldtrace {

// Each CPU's idle, stolen and interrupt time. The kernel counts them in hundredths of a second.
class CpuLoads {
 public:
  // Takes the text of /proc/stat and /proc/interrupts.
  void update(Nanos now, std::string_view stat, std::string_view interrupts);

  // Between the last two updates, if anything stood out.
  std::optional<HostSample> oddity(int cpu, ThreadId thread) const;
  // The idlest other CPU among those, if one was mostly idle.
  std::optional<int> spare(int besides, const std::set<int>& among) const;

 private:
  struct Load {
    Nanos idle = 0;
    Nanos stolen = 0;
    Nanos in_interrupts = 0;
    int64_t interrupts = 0;
  };
  struct Cpu {
    Load total;
    Load recent;
    std::optional<double> usual_rate;  // of interrupts, in a nanosecond
  };

  std::map<int, Cpu> cpus_;
  Nanos previous_at_ = 0;
  Nanos updated_at_ = 0;
};

// A task's affinity mask, such as "0-3,8"; empty if it has gone.
std::string allowed_cpus(int task);

}  // namespace coldtrace
