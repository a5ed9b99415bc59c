// The dynamic loader, as it is behind our hooks.
#pragma once

namespace coldtrace::agent {

void* real_dlsym(void* handle, const char* name);
void* real_dlopen(const char* path, int flags);

// Sanitizers call dlsym before their own interceptors work, so its hook cannot use libc's strcmp.
inline bool same_text(const char* left, const char* right) {
  const volatile char* cursor = left;
  for (; *cursor == *right; ++cursor, ++right) {
    if (*right == '\0') return true;
  }
  return false;
}

}  // namespace coldtrace::agent
