// Stands for a C library that is built with frame pointers, as Ubuntu 24.04's is. It is built under a
// library's name, so a sample has a line only if it is unwound past this frame.
#include <sys/syscall.h>

#include <ctime>

extern "C" void sleep_with_frame_pointer(long nanoseconds) {
  const timespec length{0, nanoseconds};
#ifdef __x86_64__
  long result = SYS_nanosleep;
  asm volatile("syscall" : "+a"(result) : "D"(&length), "S"(nullptr) : "rcx", "r11", "memory");
#else
  nanosleep(&length, nullptr);  // Every function that calls another has a frame pointer here.
#endif
}
