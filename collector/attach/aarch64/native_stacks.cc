#include "collector/attach/native_stacks.h"

#include <thread>

#include "collector/host/system.h"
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

// From a perf sample, and not with ptrace. A stop makes a call such as epoll_wait fail if the thread has just
// entered it. This kernel has by then overwritten the call's first argument, so it cannot be made again.
NativeStack stack_of_running(int task, const RemoteMemory& /*memory*/, Unwinder& unwinder) {
  constexpr Nanos kSampleTimeout = 200 * kMillisecond;
  PerfRing ring(open_event(software_event(PERF_COUNT_SW_DUMMY), task, -1));
  StallProbe probe(task, task);
  Snapshot snapshot;
  const std::optional<uint64_t>& stack_pointer = snapshot.registers[Snapshot::kStackPointer];
  for (const Nanos end = monotonic_now() + kSampleTimeout; ring && !stack_pointer && monotonic_now() < end;) {
    probe.ask_for_sample(ring, SampleTrigger::CollectorGap);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    ring.drain([&](const PerfRecord& record) {
      if (record.header.type == PERF_RECORD_SAMPLE) snapshot = probe.take_sample(record);
    });
  }
  return {stack_pointer.value_or(0), unwinder.unwind(snapshot)};
}

}  // namespace coldtrace
