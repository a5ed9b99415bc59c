#include "agent/sampler/sampled_stack.h"

#include "agent/recorder/region.h"
#include "agent/recorder/stacks.h"
#include "agent/sampler/unwinder.h"

namespace coldtrace::agent::sampler {
namespace {

// Samples find new stacks for as long as a program runs, and must leave room in the log for those of calls.
// Past this many bytes, a new sample keeps only a few frames. Whole stacks have an allowance of their own.
constexpr uint64_t kStackAllowance = 2U << 20;
std::array<uint64_t, 2> stack_bytes{};

}  // namespace

ring::DefinitionId define_sampled_stack(uintptr_t python_state, const std::optional<SystemCall>& call,
                                        bool is_whole) {
  constexpr size_t kFewFrames = 6;
  uint64_t& bytes = stack_bytes[is_whole ? 1 : 0];
  const bool is_brief = bytes > kStackAllowance;
  Backtrace trace = read_python_stack(python_state, is_whole);
  if (is_brief && trace.count > 0) {
    trace = {{*std::min(std::ranges::find(trace.frames, ring::FrameKind::Python, &ring::Frame::kind),
                        &trace.frames[trace.count - 1])},
             1};
  } else if (const BinaryWalk walk; call && BinaryWalk::allowed()) {
    Backtrace native;
    const size_t room = std::min<size_t>(ring::kMaxNativeFrames, ring::kMaxFrames - 1 - trace.count);
    native.count =
        unwind(call->stack_pointer, call->instruction, {native.frames.data(), is_brief ? kFewFrames : room});
    place_frames({native.frames.data(), native.count});
    std::copy_n(trace.frames.begin(), trace.count, &native.frames[native.count]);
    native.count += trace.count;
    trace = native;
  }
  if (is_whole && trace.count > 0) trace.frames[trace.count++] = {0, ring::FrameKind::Whole, 0};
  const uint32_t used = shared_region->header.definitions_used;
  const ring::DefinitionId stack = define_stack(trace);
  if (stack >= used / ring::kDefinitionUnit) bytes += trace.count * sizeof(ring::Frame);
  return stack;
}

}  // namespace coldtrace::agent::sampler
