// Device times need queues with profiling on. The agent turns it on, and hides that from the program.
#pragma once

#include <atomic>

#include "agent/opencl/runtime.h"

namespace coldtrace::agent::opencl {

struct Queue {
  std::atomic<Word> handle;
  uint32_t number;
  uint32_t device;
  bool is_timed;
  bool hides_profiling;
  uint8_t list_length;  // of the properties as the program gave them
  std::array<Word, 16> list;
};

// Null for one that was made before the agent came, or once there are too many.
const Queue* find_queue(Word handle);

// Stands for clCreateCommandQueue or, if `from_list`, clCreateCommandQueueWithProperties.
Word create_queue(void* original, const Words& given, bool from_list, bool wants_times);

// These stand for clGetCommandQueueInfo and clGetEventProfilingInfo.
Word answer_about_queue(void* original, const Words& given);
Word answer_about_times(void* original, const Words& given);

}  // namespace coldtrace::agent::opencl
