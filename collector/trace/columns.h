// Events to columns and back. Decoding returns false for columns that no writer would produce.
#pragma once

#include "collector/events/batch.h"
#include "proto/trace.pb.h"

namespace coldtrace::trace {

void encode_events(const Batch& batch, stored::Block& block);
bool decode_events(const stored::Block& block, Batch& batch);

}  // namespace coldtrace::trace
