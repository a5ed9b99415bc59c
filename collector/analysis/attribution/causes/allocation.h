// `allocation`: the driver getting or freeing memory.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"

namespace coldtrace::causes {

// The size does not tell, since an import may lack that of an allocation.
inline bool is_release(std::string_view api) {
  return std::ranges::any_of(std::array{"Free", "Release", "Unmap", "Unregister", "Destroy", "Trim"},
                             [api](const char* word) { return api.find(word) != api.npos; });
}

inline void allocation(AttributionInput& input) {
  if (!input.is_gap && input.call.kind == CallKind::Alloc) input.claim(Cause::Allocation, input.left, true);
}

}  // namespace coldtrace::causes
