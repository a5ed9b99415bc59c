#pragma once

#include "collector/view/slice_pool.h"

namespace coldtrace {

// For each of a process's slices, the one that it points back to: for device work, its submission; for a
// wait, the work that ended it; and for a stream's wait, the record of its event. Without device times, a
// wait points to the last submission that it covers.
std::vector<std::optional<size_t>> causes_of(const SlicePool::Kept& kept);

}  // namespace coldtrace
