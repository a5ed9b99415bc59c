// `peer-wait`: a collective kernel cannot end before every rank has joined it.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline bool is_collective(std::string_view kernel) {
  constexpr std::array<std::string_view, 7> kMarks = {
      "ncclDevKernel",       "ncclKernel",        "ncclSymk",       "nvshmem",
      "cross_device_reduce", "all_reduce_kernel", "AllReduceKernel"};
  return std::ranges::any_of(kMarks, [&](std::string_view mark) { return kernel.find(mark) != kernel.npos; });
}

}  // namespace coldtrace::causes
