#include "collector/serve/placement.h"

#include <sys/resource.h>

#include "collector/host/system.h"

namespace coldtrace {

OwnPlacement::OwnPlacement() {
  constexpr int kNiceness = 10;
  setpriority(PRIO_PROCESS, 0, std::max(getpriority(PRIO_PROCESS, 0), kNiceness));
  // A batch thread preempts no other when it wakes.
  const sched_param none{};
  sched_setscheduler(0, SCHED_BATCH, &none);
  sched_getaffinity(0, sizeof allowed_, &allowed_);
  current_ = allowed_;
}

void OwnPlacement::avoid(const std::set<int>& cpus) {
  cpu_set_t wanted = allowed_;
  for (const int cpu : cpus) {
    if (cpu >= 0 && cpu < CPU_SETSIZE) CPU_CLR(cpu, &wanted);
  }
  if (CPU_COUNT(&wanted) == 0) wanted = allowed_;
  if (CPU_EQUAL(&wanted, &current_)) return;
  current_ = wanted;
  for (const int task : numbered_entries("/proc/self/task")) sched_setaffinity(task, sizeof wanted, &wanted);
}

}  // namespace coldtrace
