// What is safe on each version of CUPTI, by NVIDIA's release notes and our own tests.
// docs/reference/limits.md has the same table for users.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "proto/reasons.h"

namespace coldtrace::agent::cupti {

struct VersionTraits {
  uint32_t since;  // as cuptiGetVersion counts
  std::optional<Reason> why_unusable;
  bool crashes_timing_whole_graphs = false;
  bool crashes_finalizing = false;
  bool leaks_after_graphs = false;
};

inline constexpr auto kVersions = std::to_array<VersionTraits>({
    // Its activity records are laid out differently.
    {.since = 0, .why_unusable = reason("cupti-too-old")},
    // 12.4 and 12.5. Their updates mend these faults, but report the same version.
    {.since = 22, .crashes_timing_whole_graphs = true, .crashes_finalizing = true},
    // 12.6 to 12.9. Before 12.9 it crashes if it is given no buffer, so BufferPool never refuses one.
    {.since = 24},
    // It can crash in a flush, and deadlock when kernel records are turned off.
    {.since = 130'000, .why_unusable = reason("cupti-13-0-unsafe")},
    // 13.0 update 1 and later.
    {.since = 130'001, .leaks_after_graphs = true},
});

inline const VersionTraits& traits_of(uint32_t version) {
  return *(std::ranges::upper_bound(kVersions, version, {}, &VersionTraits::since) - 1);
}

// On every version, CUPTI can hang a cooperative kernel under MPS, unless both of these are new enough.
inline constexpr int kFirstGpuSafeUnderMps = 9;         // compute capability: Hopper
inline constexpr int kFirstDriverSafeUnderMps = 13000;  // its CUDA: driver 580

}  // namespace coldtrace::agent::cupti
