// Keeps the service out of its clients' way.
#pragma once

#include <sched.h>

#include <set>

namespace coldtrace {

class OwnPlacement {
 public:
  // Lowers the priority, which threads inherit, so make this before any.
  OwnPlacement();

  // Moves every thread off those CPUs, if that leaves any.
  void avoid(const std::set<int>& cpus);

 private:
  cpu_set_t allowed_{};
  cpu_set_t current_{};
};

}  // namespace coldtrace
