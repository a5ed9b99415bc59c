// NVTX ranges and marks. They may come long before the program touches CUDA, so names and open ranges
// are kept here, and only go into the trace once there is one.
#pragma once

#include <string_view>

#include "proto/ring.h"

namespace coldtrace::agent::nvtx {

using Label = uint32_t;  // 0 means none

enum class Use { Range, Mark };

// Equal text gets the same label. When labels run low, runs of digits become '#'; the last are for marks.
Label label_for(std::string_view text, Use use);

void mark(Label label);
void push(Label label);
void pop();
// For ranges that any thread may end.
uint64_t start(Label label);
void end(uint64_t range);

// The name of the calling thread's innermost range, or else of the latest started one that is open.
ring::DefinitionId current_phase();

}  // namespace coldtrace::agent::nvtx
