// The dynamic loader, as it is behind our hooks.
#pragma once

#include <array>
#include <climits>

namespace coldtrace::agent {

void* next_dlsym();
void* next_dlopen();
void* real_dlsym(void* handle, const char* name);
void* real_dlopen(const char* path, int flags);

using Path = std::array<char, PATH_MAX>;

// The path of a loaded library whose file name starts with `prefix`, or an empty one.
Path find_loaded(const char* prefix);

// The definition of one of our exports that the code at `caller` would have got without us, or null.
void* find_original(const char* symbol, const void* caller);

bool is_ours(const void* address);

// Sanitizers call dlsym before their own interceptors work, so its hook cannot use libc's strcmp.
inline bool same_text(const char* left, const char* right) {
  const volatile char* cursor = left;
  for (; *cursor == *right; ++cursor, ++right) {
    if (*right == '\0') return true;
  }
  return false;
}

}  // namespace coldtrace::agent
