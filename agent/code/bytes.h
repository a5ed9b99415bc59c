#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace coldtrace::agent::code {

using Bytes = std::span<const uint8_t>;

// Empty unless all of it lies inside.
inline Bytes part_of(Bytes bytes, uint64_t offset, uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset ? bytes.subspan(offset, size) : Bytes();
}

// Zero unless all of it lies inside.
template <typename Value>
Value value_at(Bytes bytes, uint64_t offset) {
  Value value{};
  if (const Bytes part = part_of(bytes, offset, sizeof value); !part.empty())
    std::memcpy(&value, part.data(), sizeof value);
  return value;
}

}  // namespace coldtrace::agent::code
