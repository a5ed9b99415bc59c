#pragma once

#include <span>

#include "collector/analysis/model/unit.h"

namespace coldtrace {

// The large copies in a loop's steps that hold no initialisation.
struct Transfers {
  uint64_t steps = 0;
  Nanos preparing = 0;  // the host's dispatch of those copies, in either direction
  uint64_t uploads = 0;
  uint64_t uploaded = 0;  // bytes
  Nanos staging = 0;      // before the kernels can start, where other threads make the uploads

  void add(std::span<const Operation> operations, const Unit& step);
};

}  // namespace coldtrace
