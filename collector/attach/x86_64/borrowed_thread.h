#pragma once

#include "collector/attach/x86_64/remote_libc.h"
#include "collector/attach/x86_64/tracee.h"

namespace coldtrace {

// Makes a halted thread call functions, and puts it back as it was. Each call returns into a signal frame
// that holds the thread's state, so the thread finds its own way back if we give up or are killed.
class BorrowedThread {
 public:
  // Below its stack pointer.
  static constexpr uint64_t kStackNeeded = 48U << 10;

  // Throws std::runtime_error, having changed nothing, if its state cannot be saved.
  BorrowedThread(Tracee& thread, const RemoteMemory& memory, const RemoteLibc& libc);
  BorrowedThread(const BorrowedThread&) = delete;
  BorrowedThread& operator=(const BorrowedThread&) = delete;
  ~BorrowedThread();

  // The address of room for a path, which holds `bytes` and a zero.
  uint64_t put(std::string_view bytes) const;

  using Arguments = std::array<uint64_t, 4>;
  // False if it has not returned by the deadline. Make no more calls then.
  bool call(uint64_t function, Arguments arguments, Nanos deadline);
  // Its result, or 0. Slow, and not safe against our being killed.
  uint64_t call_for_result(uint64_t function, Nanos deadline);

 private:
  void aim_at(uint64_t function, Arguments arguments);

  Tracee& thread_;
  const RemoteMemory& memory_;
  const RemoteLibc& libc_;
  Tracee::State saved_;
  int saved_errno_ = 0;
  uint64_t scratch_ = 0;
  uint64_t frame_ = 0;
  bool is_in_call_ = false;
};

}  // namespace coldtrace
