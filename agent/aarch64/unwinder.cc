#include "agent/sampler/unwinder.h"

#include "agent/sampler/stack_copy.h"
#include "common/frame_records.h"

namespace coldtrace::agent::sampler {

size_t unwind(uintptr_t stack_pointer, uintptr_t instruction, std::span<ring::Frame> frames) {
  if (instruction == 0 || frames.empty()) return 0;
  StackCopy stack;
  size_t count = 0;
  const auto add = [&](uint64_t address) {
    frames[count++].place = address;
    return count < frames.size();
  };
  // Code lies outside the stack, and reading it must not push the stack's page out of the copy.
  const auto read = [&](uint64_t address) {
    constexpr uint64_t kNearStack = 1U << 20;
    return address - stack_pointer < kNearStack && address % sizeof address == 0
               ? stack.at(address)
               : read_value<uint64_t>(address);
  };
  if (add(instruction)) walk_frame_records(stack_pointer, read, add);
  return count;
}

}  // namespace coldtrace::agent::sampler
