// nvcc's fat binaries, which hold a file's code as cubins and PTX for several GPUs.
#pragma once

#include <optional>

#include "agent/code/bytes.h"

namespace coldtrace::agent::code {

struct PackedCubin {
  // Only drivers from 550 on read zstd, and those describe kernels themselves.
  enum class Packing : uint8_t { None, Lz4, Zstd };

  Packing packing = Packing::None;
  Bytes bytes;
  uint64_t size = 0;  // when it is unpacked
};

// A compute capability, such as 90.
using Architecture = uint32_t;

// Goes through the cubins of some fat binaries in a row. Of each it takes those that suit `gpu` best, since
// the offset of a parameter that is aligned to more than 16 bytes depends on the architecture.
class CubinsIn {
 public:
  CubinsIn(Bytes fat_binaries, Architecture gpu) : rest_(fat_binaries), gpu_(gpu) {}

  std::optional<PackedCubin> next();

 private:
  bool enter_next_binary();

  Bytes rest_;
  Architecture gpu_;
  Bytes entries_;
  Architecture architecture_ = 0;
};

// For an image that the driver has accepted, which may be nvcc's wrapper. Empty if it is no fat binary.
Bytes fat_binary_at(const uint8_t* image);

// True if it fills `unpacked` exactly.
bool unpack_lz4(Bytes packed, std::span<uint8_t> unpacked);

}  // namespace coldtrace::agent::code
