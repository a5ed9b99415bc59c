// Gives each thread its recorder, and takes it back when the thread ends.
#pragma once

#include "agent/process_guards.h"
#include "agent/recorder/thread_recorder.h"

namespace coldtrace::agent {

// Call once, before the first ThisThread. False if the process has no thread-specific keys left.
bool prepare_threads();

// The recorder of the thread that holds a writer.
const ThreadRecorder& recorder_at(size_t writer);
size_t writer_of(const ThreadRecorder& recorder);
// No thread has ever held a writer at this index or beyond.
size_t writers_used();
// How many threads have ended while they held a writer.
uint64_t threads_ended();

// The calling thread's recorder, for the length of a scope. Empty when recording is off, when every
// writer is taken, or when the thread is inside the agent already (a signal handler, or a driver
// call of our own).
class ThisThread {
 public:
  ThisThread();
  ThisThread(const ThisThread&) = delete;
  ThisThread& operator=(const ThisThread&) = delete;
  ~ThisThread();

  explicit operator bool() const { return recorder_ != nullptr; }
  ThreadRecorder* operator->() const { return recorder_; }
  ThreadRecorder& operator*() const { return *recorder_; }

  // Accounts for an event that an empty ThisThread could not take, unless it was the agent's own.
  static void count_lost_event();
  // For a thread of the agent's own that calls the driver.
  static void never_record();

 private:
  KeepErrno keep_errno_;
  ThreadRecorder* recorder_ = nullptr;
};

// The same, but also empty if the thread has no recorder yet, and errno is not kept.
class SeasonedThread {
 public:
  SeasonedThread();
  SeasonedThread(const SeasonedThread&) = delete;
  SeasonedThread& operator=(const SeasonedThread&) = delete;
  ~SeasonedThread();

  explicit operator bool() const { return recorder_ != nullptr; }
  ThreadRecorder* operator->() const { return recorder_; }

 private:
  ThreadRecorder* recorder_ = nullptr;
};

}  // namespace coldtrace::agent
