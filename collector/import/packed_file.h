#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "collector/import/zstd_stream.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace coldtrace::foreign {

inline constexpr uint64_t kMaxExpansion = 200;
inline constexpr const char* kExpandsTooFar =
    "unpacks to over 200 times its size, as no profile does; if it is one, unpack it first";

// A file that may be compressed with gzip or zstd. One that cannot be opened reads as empty.
class PackedFile {
 public:
  explicit PackedFile(const std::string& path);
  PackedFile(const PackedFile&) = delete;
  PackedFile& operator=(const PackedFile&) = delete;

  // 0 at the end, at damage, or once it has expanded too far.
  size_t read(std::span<char> buffer);
  bool is_packed() const;
  bool is_damaged() const;
  bool has_expanded_too_far() const;
  // Both count the bytes on disk.
  uint64_t position() const;
  uint64_t size() const { return size_; }

 private:
  // zlib passes a file that is not gzipped through as it is.
  size_t read_through_zlib(std::span<char> buffer);

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::optional<ZstdStream> zstd_;
  uint64_t size_;
  uint64_t unpacked_ = 0;
};

}  // namespace coldtrace::foreign
