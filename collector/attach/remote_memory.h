#pragma once

#include <optional>

#include "collector/attach/live_process.h"
#include "collector/host/descriptor.h"

namespace coldtrace {

// Another process's memory. Libraries are read from there, because their files may have been replaced.
class RemoteMemory {
 public:
  // It takes the same permission as ptrace, and leaves errno set if that is lacking.
  explicit RemoteMemory(const LiveProcess& process);
  explicit operator bool() const { return static_cast<bool>(file_); }

  // As much as there is.
  std::string read(uint64_t address, size_t size) const;
  // Zeros for what cannot be read.
  template <typename Value>
  Value read(uint64_t address) const {
    Value value{};
    read(address, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  std::string read_text(uint64_t address, size_t longest) const;
  bool write(uint64_t address, const void* bytes, size_t size) const;

  // The address of a function or variable that the binary loaded at `base` exports.
  std::optional<uint64_t> find_export(uint64_t base, std::string_view name) const;

 private:
  Descriptor file_;
};

}  // namespace coldtrace
