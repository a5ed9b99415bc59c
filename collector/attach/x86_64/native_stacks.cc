#include "collector/attach/native_stacks.h"

#include <cstring>

#include "collector/attach/x86_64/tracee.h"
#include "collector/host/system.h"

namespace coldtrace {
namespace {

constexpr size_t kStackCopyBytes = 128U << 10;
constexpr Nanos kHaltTimeout = 200 * kMillisecond;

void copy_stack(const RemoteMemory& memory, Snapshot& snapshot) {
  const std::string bytes =
      memory.read(snapshot.registers[Snapshot::kStackPointer].value_or(0), kStackCopyBytes);
  snapshot.stack.resize(bytes.size() / sizeof(uint64_t));
  std::memcpy(snapshot.stack.data(), bytes.data(), snapshot.stack.size() * sizeof(uint64_t));
}

Snapshot stop_for_snapshot(int task, const RemoteMemory& memory) {
  if (Tracee::seize(task) != 0) return {};
  Tracee tracee(task);
  if (!tracee.halt(monotonic_now() + kHaltTimeout)) return {};
  Snapshot snapshot = snapshot_of(tracee.registers());
  copy_stack(memory, snapshot);
  return snapshot;
}

}  // namespace

// The kernel does not show the frame pointer, which some code needs. It points at a word that holds a higher
// address in the stack, so the first few such words are tried.
NativeStack stack_of_blocked(const SystemCall& call, const RemoteMemory& memory, Unwinder& unwinder) {
  constexpr size_t kWholeEnough = 5;
  constexpr int kMaxGuesses = 24;
  Snapshot snapshot;
  snapshot.registers[Snapshot::kStackPointer] = call.stack_pointer;
  snapshot.registers[Snapshot::kInstruction] = call.instruction;
  copy_stack(memory, snapshot);
  std::vector<NativeFrame> frames = unwinder.unwind(snapshot);
  int guesses = 0;
  for (size_t index = 0;
       index < snapshot.stack.size() && frames.size() < kWholeEnough && guesses < kMaxGuesses; ++index) {
    const uint64_t address = call.stack_pointer + index * sizeof(uint64_t);
    if (snapshot.stack[index] <= address || snapshot.stack[index] > address + kStackCopyBytes) continue;
    ++guesses;
    snapshot.registers[Snapshot::kFramePointer] = address;
    if (std::vector<NativeFrame> more = unwinder.unwind(snapshot); more.size() > frames.size())
      frames = std::move(more);
  }
  return {call.stack_pointer, std::move(frames)};
}

NativeStack stack_of_running(int task, const RemoteMemory& memory, Unwinder& unwinder) {
  const Snapshot snapshot = stop_for_snapshot(task, memory);
  return {snapshot.registers[Snapshot::kStackPointer].value_or(0), unwinder.unwind(snapshot)};
}

}  // namespace coldtrace
