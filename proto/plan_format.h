// What the writer and the reader of a plan agree on, beyond plan.proto.
#pragma once

#include <cstddef>
#include <cstdint>

namespace coldtrace::plan_format {

inline constexpr uint32_t kVersion = 1;
inline constexpr size_t kMaxBytes = 32U << 20;
inline constexpr size_t kMaxCode = 4096;  // for one process, as is the next
inline constexpr size_t kMaxGpus = 64;

}  // namespace coldtrace::plan_format
