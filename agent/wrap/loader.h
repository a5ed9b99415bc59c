// The dynamic loader, as it is behind our hooks.
#pragma once

#include <array>
#include <climits>
#include <cstdint>

namespace coldtrace::agent {

void* next_dlsym();
void* next_dlopen();
void* real_dlsym(void* handle, const char* name);
void* real_dlopen(const char* path, int flags);

using Path = std::array<char, PATH_MAX>;

// The path of the first loaded library that has `part` in it, or an empty one.
Path find_loaded(const char* part);

// Those that have gone again count too.
uint64_t binaries_ever_loaded();

// The definition of one of our exports that the code at `caller` could see without us, or null.
void* find_visible(const char* symbol, const void* caller);
// The same, or failing that the one in whichever driver, CUPTI or OpenCL loader is loaded. After a tail call,
// `caller` is not in the library that links it.
void* find_original(const char* symbol, const void* caller);

// Returns a handle to the library that holds `address`, which the program's own dlclose then cannot unload.
void* keep_loaded(const void* address);

bool is_ours(const void* address);

// Sanitizers call dlsym before their own interceptors work, so its hook cannot use libc's string functions.
inline bool same_text(const char* left, const char* right) {
  const volatile char* cursor = left;
  for (; *cursor == *right; ++cursor, ++right) {
    if (*right == '\0') return true;
  }
  return false;
}

inline bool is_cupti(const char* name) {
  return name[0] == 'c' && name[1] == 'u' && name[2] == 'p' && name[3] == 't' && name[4] == 'i';
}

}  // namespace coldtrace::agent
