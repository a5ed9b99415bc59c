#pragma once

#include "collector/analysis/attribution/init/cost_breakdown.h"
#include "collector/analysis/model/finding.h"

namespace coldtrace {

inline JitCache jit_cache_of(const CostBreakdown& cost, const ProcessInfo& info) {
  const std::string state = info.fact("jit-cache-state");
  if (cost.jit_loaded && !cost.jit_compiled) return JitCache::Hit;
  if (info.fact("CUDA_CACHE_DISABLE") == "1") return JitCache::Disabled;
  if (!cost.jit_stored && (state == "homeless" || (state == "unwritable" && cost.jit_compiled)))
    return JitCache::Unwritable;
  if (cost.jit_compiled && !cost.jit_stored) return JitCache::TooSmall;
  if (state == "empty") return JitCache::Empty;
  return cost.jit_compiled ? JitCache::Missed : JitCache::Unused;
}

}  // namespace coldtrace
