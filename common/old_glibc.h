// What glibc 2.28 and its kernel headers lack. The build puts this before every file if glibc is that old.
#pragma once

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

// These have the same numbers on every architecture.
#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#if !__GLIBC_PREREQ(2, 30)
inline pid_t gettid() { return static_cast<pid_t>(syscall(SYS_gettid)); }
inline ssize_t getdents64(int folder, void* entries, size_t size) {
  return syscall(SYS_getdents64, folder, entries, size);
}
#endif
