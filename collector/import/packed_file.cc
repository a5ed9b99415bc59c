#include "collector/import/packed_file.h"

#include <zlib.h>

#include <algorithm>
#include <filesystem>

namespace coldtrace::foreign {

PackedFile::PackedFile(const std::string& path) : file_(gzopen(path.c_str(), "rbe"), gzclose) {
  std::error_code ignored;
  size_ = std::filesystem::file_size(path, ignored);
}

size_t PackedFile::read(std::span<char> buffer) {
  return std::max(gzread(file_.get(), buffer.data(), static_cast<unsigned>(buffer.size())), 0);
}

bool PackedFile::is_packed() const { return gzdirect(file_.get()) == 0; }

bool PackedFile::is_damaged() const {
  int error = Z_OK;
  gzerror(file_.get(), &error);
  return error != Z_OK;
}

uint64_t PackedFile::position() const { return std::max<int64_t>(gzoffset(file_.get()), 0); }

}  // namespace coldtrace::foreign
