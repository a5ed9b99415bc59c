// The facts that differ between x86-64 and aarch64, and that both the agent and the collector need.
#pragma once

#include <elf.h>

#include <cstdint>

namespace coldtrace {

#ifdef __x86_64__

inline constexpr uint16_t kElfMachine = EM_X86_64;
// Where the C library's record of a thread, which a pthread_t points at, holds the kernel's id.
inline constexpr int kIdInPthread = 720;

inline uint64_t without_signature(uint64_t address) { return address; }

#else

inline constexpr uint16_t kElfMachine = EM_AARCH64;
inline constexpr int kIdInPthread = 208;

// Pointer authentication signs a return address in its upper bits before it goes on the stack.
inline uint64_t without_signature(uint64_t address) {
  asm("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(address) : : "x30");  // xpaclri; older cores skip it
  return address;
}

#endif

}  // namespace coldtrace
