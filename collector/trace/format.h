// The framing of a .ctrace file; docs/reference/trace-format.md describes it. Numbers are little-endian.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace coldtrace::trace {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::array<char, 8> kFileMagic = {'\x89', 'C', 'T', 'R', 'A', 'C', 'E', '\n'};
inline constexpr uint32_t kFormatVersion = 2;

struct FileHeader {
  std::array<char, 8> magic = kFileMagic;
  uint32_t version = kFormatVersion;
};

inline constexpr std::array<char, 4> kBlockMarker = {'\xc0', '\x1d', '\xb1', '\x0c'};

// Followed by one zstd frame, with its checksum, that holds a stored::Block.
struct BlockHeader {
  std::array<char, 4> marker = kBlockMarker;
  uint32_t size = 0;
};

inline constexpr uint32_t kLargestBlock = 64U << 20;  // compressed or not
inline constexpr int kMaxEventsInColumn = 1 << 20;
// What a block may take in memory, and a file beyond kMaxExpansion times its own size.
inline constexpr uint64_t kMaxMemory = 256U << 20;
inline constexpr uint64_t kMaxExpansion = 200;

static_assert(sizeof(FileHeader) == 12 && sizeof(BlockHeader) == 8);

}  // namespace coldtrace::trace
