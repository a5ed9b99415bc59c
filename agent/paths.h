#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <span>
#include <string_view>

namespace coldtrace::agent {

inline std::string_view base_name(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

// The start of a small file, or nothing. It leaves the last byte of `buffer` alone, for a final zero.
inline std::string_view read_file(const char* path, std::span<char> buffer) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const ssize_t size = read(file, buffer.data(), buffer.size() - 1);
  close(file);
  return {buffer.data(), size > 0 ? static_cast<size_t>(size) : 0};
}

}  // namespace coldtrace::agent
