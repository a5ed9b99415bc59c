#include "collector/attach/x86_64/remote_libc.h"

namespace coldtrace {
namespace {

bool is_libc(const Mapping& mapping) {
  return mapping.is_library("libc.so") || mapping.is_library("libc-2.");
}

// Before 2.34, glibc came in several files.
uint64_t find_function(const std::vector<Mapping>& mappings, const RemoteMemory& memory, const char* name) {
  for (const Mapping& mapping : mappings) {
    if (mapping.offset != 0 ||
        !(is_libc(mapping) || mapping.is_library("libdl") || mapping.is_library("libpthread")))
      continue;
    if (const std::optional<uint64_t> address = memory.find_export(mapping.begin, name)) return *address;
  }
  return 0;
}

uint64_t find_sigreturn(const std::vector<Mapping>& mappings, const RemoteMemory& memory) {
  for (const Mapping& mapping : mappings) {
    if (!is_libc(mapping) || !mapping.executable) continue;
    const size_t at =
        memory.read(mapping.begin, mapping.end - mapping.begin).find(RemoteLibc::kSigreturnCode);
    if (at != std::string::npos) return mapping.begin + at;
  }
  return 0;
}

// __errno_location begins by loading it: mov offset(%rip), %rax.
uint64_t find_errno_offset(uint64_t errno_location, const RemoteMemory& memory) {
  const size_t at = memory.read(errno_location, 16).find("\x48\x8b\x05");
  if (at == std::string::npos) return 0;
  const uint64_t next_instruction = errno_location + at + 7;
  return memory.read<uint64_t>(next_instruction + memory.read<int32_t>(next_instruction - 4));
}

}  // namespace

std::optional<RemoteLibc> RemoteLibc::find(const std::vector<Mapping>& mappings, const RemoteMemory& memory) {
  bool whole = true;
  const auto need = [&](const char* name) {
    const uint64_t address = find_function(mappings, memory, name);
    whole = whole && address != 0;
    return address;
  };
  need("gnu_get_libc_version");
  const RemoteLibc libc{need("pthread_create"),
                        need("pthread_detach"),
                        need("sleep"),
                        need("dlopen"),
                        need("dlerror"),
                        find_sigreturn(mappings, memory),
                        find_errno_offset(need("__errno_location"), memory)};
  return whole && libc.sigreturn != 0 ? std::optional(libc) : std::nullopt;
}

}  // namespace coldtrace
