// Finds ranks that called different collectives, where all should have called the same.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

struct Mismatch {
  size_t culprit = 0;  // a process
  Nanos at = 0;        // on its clock
  Hang::Mismatch kind = Hang::Mismatch::Differs;
  std::vector<Hang::Side> sides;  // the culprit's first
  bool is_culprit_sure = false;
};

// The first, by the numbered calls of NCCL.
std::optional<Mismatch> find_mismatch(const Job& job, const Report& report);

// For ranks that all wait for each other: by the call that each waits in. Empty if that is one and the same.
struct WaitingRank {
  size_t process = 0;
  Hang::Side side;
  bool is_suspect = false;  // That call is new at that point of its step, or it has left out another.
};
std::optional<Mismatch> find_mismatch(const std::vector<WaitingRank>& ranks, Hang::Mismatch kind,
                                      const Report& report);

}  // namespace coldtrace
