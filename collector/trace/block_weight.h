#pragma once

#include <cstdint>
#include <string_view>

namespace coldtrace::trace {

// What a serialised Block would take once it is parsed. Two bytes of it can ask for a whole struct.
struct BlockWeight {
  uint64_t entries = 0;  // the structs for its names, sites and the like, which stay in memory
  uint64_t columns = 0;
};

BlockWeight weigh_block(std::string_view serialized);

}  // namespace coldtrace::trace
