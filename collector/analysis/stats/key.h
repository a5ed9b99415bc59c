#pragma once

#include <cstdint>

namespace coldtrace {

// Stands for "things that should take about equally long". 64 bits make a collision negligible.
using Key = uint64_t;

template <typename... Parts>
Key make_key(Parts... parts) {
  Key key = 0;
  ((key = (key ^ (key >> 29) ^ static_cast<uint64_t>(parts)) * 0x9e3779b97f4a7c15 + 1), ...);
  return key ^ (key >> 32);
}

}  // namespace coldtrace
