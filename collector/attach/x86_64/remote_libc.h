#pragma once

#include "collector/attach/remote_memory.h"

namespace coldtrace {

// Where the pieces of glibc that an injection needs lie in another process.
struct RemoteLibc {
  // Empty if it does not run on glibc.
  static std::optional<RemoteLibc> find(const std::vector<Mapping>& mappings, const RemoteMemory& memory);

  // mov $15, %rax; syscall
  static constexpr std::string_view kSigreturnCode{"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9};

  uint64_t pthread_create = 0;
  uint64_t pthread_detach = 0;
  uint64_t sleep = 0;
  uint64_t dlopen = 0;
  uint64_t dlerror = 0;
  uint64_t sigreturn = 0;
  uint64_t errno_offset = 0;  // from a thread's pointer; 0 if unknown
};

}  // namespace coldtrace
