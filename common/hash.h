// Plans and traces store these hashes, so they must not change.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace coldtrace {

inline constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

inline uint64_t mix(uint64_t value) {
  value = (value ^ (value >> 32)) * kGoldenRatio;
  return value ^ (value >> 29);
}

inline uint64_t hash_bytes(const void* data, size_t size) {
  uint64_t hash = size;
  for (size_t offset = 0; offset < size; offset += sizeof hash) {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(data) + offset, std::min(sizeof word, size - offset));
    hash = mix(hash ^ word) + kGoldenRatio;
  }
  return mix(hash);
}

}  // namespace coldtrace
