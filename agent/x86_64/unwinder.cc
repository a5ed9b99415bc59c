#include "agent/sampler/unwinder.h"

#include <cstring>

#include "agent/sampler/stack_copy.h"
#include "agent/x86_64/frame_rule.h"

namespace coldtrace::agent::sampler {
namespace {

constexpr uintptr_t kWord = sizeof(uintptr_t);

// Where a stub of the procedure linkage table leads: `jmp *slot(%rip)`, after any endbr64 and bnd prefix.
uintptr_t through_stub(uintptr_t address) {
  if (read_value<uint32_t>(address) == 0xfa1e0ff3) address += 4;
  if (read_value<uint8_t>(address) == 0xf2) address += 1;
  if (read_value<uint16_t>(address) != 0x25ff) return 0;
  return read_value<uintptr_t>(address + 6 + read_value<int32_t>(address + 2));
}

// True if the code at `target` is `function`, or soon jumps to it, as `system` does to the function that
// waits.
bool leads_to(uintptr_t function, uintptr_t target) {
  if (target == function || target == 0) return target != 0;
  const auto code = read_value<std::array<uint8_t, 32>>(target);
  for (size_t index = 0; index + 5 <= code.size(); ++index) {
    int32_t distance = 0;
    std::memcpy(&distance, &code[index + 1], sizeof distance);
    if (code[index] == 0xe9 && target + index + 5 + distance == function) return true;
  }
  return false;
}

// True if the instruction before `return_address` is a call of `function`, or one through a pointer.
bool may_return_from(uintptr_t function, uintptr_t return_address) {
  const auto code = read_value<std::array<uint8_t, 8>>(return_address - 8);
  int32_t distance = 0;
  std::memcpy(&distance, &code[4], sizeof distance);
  const uintptr_t target = return_address + distance;
  if (code[3] == 0xe8) return leads_to(function, target) || leads_to(function, through_stub(target));
  if (code[2] == 0xff && code[3] == 0x15) return leads_to(function, read_value<uintptr_t>(target));
  return std::ranges::any_of(std::array{2, 3, 4, 6, 7}, [&](int length) {
    return code[8 - length] == 0xff && (code[9 - length] & 0x38) == 0x10;
  });
}

// The kernel does not show a blocked thread's frame pointer, and code built with -O0 or
// -fno-omit-frame-pointer needs it. It points at the word below the function's return address, so this
// searches for that, among the stale ones that earlier calls have left in the frame. 0 if there is none.
uintptr_t find_frame_pointer(StackCopy& stack, uintptr_t stack_pointer, uintptr_t function) {
  constexpr uintptr_t kMaxFrameSize = 8192;
  constexpr uintptr_t kAlignment = 16;
  constexpr uintptr_t kLowestCode = 1U << 16;
  const uintptr_t first = (stack_pointer + kAlignment - 1) / kAlignment * kAlignment;
  for (uintptr_t candidate = first; candidate < first + kMaxFrameSize; candidate += kAlignment) {
    const uintptr_t return_address = stack.at(candidate + kWord);
    if (return_address < kLowestCode) continue;
    const FrameRule caller = find_frame_rule(return_address - 1);
    if (caller.function == 0) continue;
    const bool links_up = caller.base != FrameRule::Base::FramePointer || stack.at(candidate) > candidate;
    if (links_up && may_return_from(function, return_address)) return candidate;
  }
  return 0;
}

}  // namespace

size_t unwind(uintptr_t stack_pointer, uintptr_t instruction, std::span<ring::Frame> frames) {
  StackCopy stack;
  uintptr_t frame_pointer = 0;
  size_t count = 0;
  // The first address follows a system call, as the others follow a call.
  while (instruction != 0 && count < frames.size()) {
    frames[count++].place = instruction;
    const FrameRule rule = find_frame_rule(instruction - 1);
    if (rule.base == FrameRule::Base::Unknown || rule.is_outermost) break;
    const bool by_frame_pointer = rule.base == FrameRule::Base::FramePointer;
    if (by_frame_pointer && frame_pointer == 0)
      frame_pointer = find_frame_pointer(stack, stack_pointer, rule.function);
    const uintptr_t caller = (by_frame_pointer ? frame_pointer : stack_pointer) + rule.offset;
    if (caller <= stack_pointer) break;
    if (rule.saved_frame_pointer != 0) frame_pointer = stack.at(caller + rule.saved_frame_pointer);
    instruction = stack.at(caller - kWord);
    stack_pointer = caller;
  }
  return count;
}

}  // namespace coldtrace::agent::sampler
