// What the agent needs of OpenCL. Its binary interface is fixed, so the build needs no headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace coldtrace::agent::opencl {

using Word = uint64_t;
using Words = std::array<Word, 14>;

// A function takes no harm from more arguments than it has.
inline Word call_with(void* function, const Words& w) {
  using Any = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
  return reinterpret_cast<Any>(function)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10],
                                         w[11], w[12], w[13]);
}

template <typename T>
T* pointer_at(Word word) {
  return reinterpret_cast<T*>(word);
}

template <typename T>
Word word_for(T* pointer) {
  return reinterpret_cast<Word>(pointer);
}

// Only the low half of a register holds a cl_int or cl_uint.
inline int32_t narrow(Word word) { return static_cast<int32_t>(word); }

enum : int32_t {
  kProfilingNotAvailable = -7,
  kInvalidValue = -30,
  kNoPlatform = -1001,
  kPlatformName = 0x0902,
  kDeviceName = 0x102b,
  kDevicePlatform = 0x1031,
  kQueueProperties = 0x1093,
  kQueuePropertyList = 0x1098,
  kProgramBinarySizes = 0x1165,
  kProgramBinaries = 0x1166,
  kKernelName = 0x1190,
  kKernelProgram = 0x1194,
  kEventQueue = 0x11d0,
  kEventReferences = 0x11d2,
  kEventStatus = 0x11d3,
  kTimeQueued = 0x1280,  // Submitted, started and ended follow.
};

struct Runtime {
  using Query = int32_t (*)(Word object, uint32_t what, size_t size, void* answer, size_t* needed);
  Query platform_info;
  Query device_info;
  Query kernel_info;
  Query event_info;
  Query event_time;
  int32_t (*retain_event)(Word);
  int32_t (*release_event)(Word);
};
inline Runtime runtime{};

// Looks for those in the library that holds `function`, the first time only. False if any is missing.
bool find_runtime(void* function);

// 0 if the query fails.
template <typename Answer>
Answer ask(Runtime::Query query, Word object, uint32_t what) {
  Answer answer{};
  return query(object, what, sizeof answer, &answer, nullptr) == 0 ? answer : Answer{};
}

}  // namespace coldtrace::agent::opencl
