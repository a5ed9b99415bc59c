#include "collector/attach/native_stacks.h"

#include "common/frame_records.h"

namespace coldtrace {

NativeStack stack_of_blocked(const SystemCall& call, const RemoteMemory& memory, Unwinder& unwinder) {
  std::vector<uint64_t> addresses = {call.instruction};
  walk_frame_records(
      call.stack_pointer, [&](uint64_t address) { return memory.read<uint64_t>(address); },
      [&](uint64_t address) {
        addresses.push_back(address);
        return addresses.size() < Unwinder::kMaxFrames;
      });
  return {call.stack_pointer, unwinder.locate(addresses)};
}

// A stop makes a call such as epoll_wait fail if the thread has just entered it. This kernel has by then
// overwritten the call's first argument, so the call cannot be made again.
NativeStack stack_of_running(int /*task*/, const RemoteMemory& /*memory*/, Unwinder& /*unwinder*/) {
  return {};
}

}  // namespace coldtrace
