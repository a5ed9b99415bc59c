// Follows the process's newest thread until its first GPU call. A server may start a thread for each request,
// and what that thread does before then is part of the request.
#pragma once

#include <optional>

#include "agent/sampler/thread_sampler.h"

namespace coldtrace::agent::sampler {

class NewestThread {
 public:
  // Call it at each look. True if a sample is due, which it is each time that the thread's age has doubled.
  bool observe(uint64_t time);
  std::optional<ring::SampleRecord> take_sample();

 private:
  uint32_t read_newest();

  int folder_ = -1;  // in the sampler's own descriptor table
  uint64_t looked_at_ = 0;
  uint64_t threads_ever_ = 0;  // those that live, and the GPU threads that have ended
  uint32_t thread_ = 0;
  uint64_t absent_at_ = 0;   // the look before the one that found it
  uint64_t started_at_ = 0;  // an estimate; 0 if the thread needs no more samples
  uint64_t due_at_ = 0;
  ThreadSampler sampler_;
};

}  // namespace coldtrace::agent::sampler
