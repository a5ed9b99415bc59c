// The agent's few instructions and constants that differ between x86-64 and aarch64. Whole routines are in
// the folders of those names.
#pragma once

#include <elf.h>

#include <cstdint>
#include <string_view>

#ifdef __x86_64__
#include <x86intrin.h>
#define COLDTRACE_VECTORS gnu::target("avx2")
#else
#define COLDTRACE_VECTORS gnu::target("+simd")
#endif

namespace coldtrace::agent {

using SignedLanes = int64_t __attribute__((vector_size(32)));

#ifdef __x86_64__

inline constexpr const char* kFirstGlibcVersion = "GLIBC_2.2.5";
inline constexpr uint64_t kJumpSlotRelocation = R_X86_64_JUMP_SLOT;
inline constexpr uint64_t kGlobalDataRelocation = R_X86_64_GLOB_DAT;

// The kernel's name for the counter, as its clock source.
inline constexpr std::string_view kCounterClockSource = "tsc\n";
inline uint64_t read_counter() { return __rdtsc(); }

// Whether a function marked COLDTRACE_VECTORS may run.
inline bool has_vectors() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2");
}

// Bit n is the sign of lane n.
[[COLDTRACE_VECTORS, gnu::always_inline]] inline unsigned sign_bits(SignedLanes lanes) {
  return _mm256_movemask_pd(reinterpret_cast<__m256d>(lanes));
}

// A system call that leaves errno alone and is no cancellation point. Returns -errno on failure.
inline long raw_syscall(long number, long a = 0, long b = 0, long c = 0, long d = 0) {
  long result = 0;
  asm volatile("mov %5, %%r10\n\tsyscall"
               : "=a"(result)
               : "a"(number), "D"(a), "S"(b), "d"(c), "r"(d)
               : "rcx", "r10", "r11", "memory");
  return result;
}

#else

inline constexpr const char* kFirstGlibcVersion = "GLIBC_2.17";
inline constexpr uint64_t kJumpSlotRelocation = R_AARCH64_JUMP_SLOT;
inline constexpr uint64_t kGlobalDataRelocation = R_AARCH64_GLOB_DAT;

inline constexpr std::string_view kCounterClockSource = "arch_sys_counter\n";
inline uint64_t read_counter() {
  uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

inline bool has_vectors() { return true; }

inline unsigned sign_bits(SignedLanes lanes) {
  const SignedLanes bits = (lanes >> 63) & SignedLanes{1, 2, 4, 8};
  return static_cast<unsigned>(bits[0] | bits[1] | bits[2] | bits[3]);
}

inline long raw_syscall(long number, long a = 0, long b = 0, long c = 0, long d = 0) {
  long result = 0;
  asm volatile("mov x8, %1\n\tmov x0, %2\n\tmov x1, %3\n\tmov x2, %4\n\tmov x3, %5\n\tsvc #0\n\tmov %0, x0"
               : "=r"(result)
               : "r"(number), "r"(a), "r"(b), "r"(c), "r"(d)
               : "x0", "x1", "x2", "x3", "x8", "memory");
  return result;
}

#endif

}  // namespace coldtrace::agent
