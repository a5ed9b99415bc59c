// What the kernel tells of the process's own threads and children. It takes no right to ptrace.
#pragma once

#include <dirent.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "agent/clock.h"
#include "agent/paths.h"

namespace coldtrace::agent::sampler {

// These two use the kernel's encoding of another task's clock. They give 0 for a task that has gone.
inline uint64_t thread_cpu_time(uint32_t thread) { return now(static_cast<clockid_t>(~thread << 3 | 6)); }
inline uint64_t process_cpu_time(uint32_t pid) { return now(static_cast<clockid_t>(~pid << 3 | 2)); }

class ProcPath {
 public:
  template <typename... Values>
  explicit ProcPath(const char* format, Values... values) {
    snprintf(text_.data(), text_.size(), format, values...);
  }

  const char* c_str() const { return text_.data(); }
  // Only for a thread with a descriptor table of its own.
  std::string_view read(std::span<char> buffer) const { return read_file(c_str(), buffer); }
  std::string_view read_link(std::span<char> buffer) const {
    const ssize_t size = readlink(c_str(), buffer.data(), buffer.size());
    return {buffer.data(), size > 0 ? static_cast<size_t>(size) : 0};
  }

 private:
  std::array<char, 80> text_{};
};

inline ProcPath task_file(uint32_t thread, const char* name) {
  return ProcPath("/proc/self/task/%u/%s", thread, name);
}

// Not opendir, which takes the allocator's locks.
void for_each_thread(auto visit) {
  const int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 4096> entries{};
  for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(&entries[at]);
      if (const uint32_t thread = strtoul(entry.d_name, nullptr, 10)) visit(thread);
      at += entry.d_reclen;
    }
  }
  if (folder >= 0) close(folder);
}

}  // namespace coldtrace::agent::sampler
