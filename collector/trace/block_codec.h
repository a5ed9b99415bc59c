// A batch as a stored::Block and back.
#pragma once

#include <optional>

#include "collector/events/batch.h"
#include "proto/trace.pb.h"

namespace coldtrace::trace {

void encode_batch(const Batch& batch, stored::Block& block);
// Empty for a block that no writer would produce.
std::optional<Batch> decode_batch(const stored::Block& block);

}  // namespace coldtrace::trace
