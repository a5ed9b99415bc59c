#include "collector/import/packed_file.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace coldtrace::foreign {

PackedFile::PackedFile(const std::string& path) : file_(gzopen(path.c_str(), "rbe"), gzclose) {
  std::error_code ignored;
  size_ = std::filesystem::file_size(path, ignored);
  std::array<char, 4> start{};
  // zstd inside gzip is not unpacked, since the limit on expansion would not see the inner layer.
  if (!is_packed() && ZstdStream::begins_with_frame({start.data(), read_through_zlib(start)}))
    zstd_.emplace([this](std::span<char> buffer) { return read_through_zlib(buffer); });
  gzrewind(file_.get());
}

size_t PackedFile::read_through_zlib(std::span<char> buffer) {
  return std::max(gzread(file_.get(), buffer.data(), static_cast<unsigned>(buffer.size())), 0);
}

size_t PackedFile::read(std::span<char> buffer) {
  if (has_expanded_too_far()) return 0;
  const size_t size = zstd_ ? zstd_->read(buffer) : read_through_zlib(buffer);
  unpacked_ += size;
  return size;
}

bool PackedFile::has_expanded_too_far() const {
  constexpr uint64_t kAlwaysAllowed = 16U << 20;
  return unpacked_ > kAlwaysAllowed + kMaxExpansion * size_;
}

bool PackedFile::is_packed() const { return zstd_ || (file_ && gzdirect(file_.get()) == 0); }

bool PackedFile::is_damaged() const {
  int error = Z_OK;
  gzerror(file_.get(), &error);
  return error != Z_OK || (zstd_ && zstd_->is_damaged());
}

uint64_t PackedFile::position() const { return std::max<int64_t>(gzoffset(file_.get()), 0); }

}  // namespace coldtrace::foreign
