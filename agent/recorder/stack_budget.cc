#include "agent/recorder/stack_budget.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace coldtrace::agent {
namespace {

using ring::CallClass;

// After a stack, a thread goes this many times its cost without another, short of a first call.
constexpr uint64_t kStackRest = 200;
constexpr uint64_t kDearestStack = 250 * kMicrosecond;  // Any longer, and the thread was preempted.

// Updates the running average, and says whether `time` stood out from it.
bool stands_out(uint64_t time, uint64_t& usual) {
  const bool slow = time > kSlowCall && time > 3 * usual;
  usual = usual - usual / 16 + time / 16;
  return slow;
}

}  // namespace

bool StackBudget::pass_if_prompt(CallClass call_class, uint64_t start, uint64_t end) {
  if (end - start > kSlowCall || start - previous_end_ > kSlowCall) [[unlikely]]
    return false;
  stands_out(end - start, usual_duration_[static_cast<size_t>(call_class)]);
  stands_out(start - previous_end_, usual_gap_);
  previous_end_ = end;
  return true;
}

bool StackBudget::deserves_stack(const ring::CallRecord& call) {
  const uint64_t duration = call.end - call.start;
  const uint64_t gap = previous_end_ != 0 && previous_end_ < call.start ? call.start - previous_end_ : 0;
  previous_end_ = call.end;
  const bool slow = stands_out(duration, usual_duration_[static_cast<size_t>(call.call_class)]);
  const bool late = stands_out(gap, usual_gap_);
  stall_ = std::max(slow ? duration : 0, late ? gap : 0);
  const bool novel = stall_ > (call.end < familiar_until_ ? familiar_stall_ : 0);
  const bool first = (call.header.flags & ring::kFirst) != 0;
  stalled_since_timing_ = stalled_since_timing_ || first || novel ||
                          call.call_class == CallClass::ModuleLoad ||
                          (slow && call.call_class == CallClass::Alloc);

  // Only its stack tells a library that tries kernels out from a program that times its own.
  if (call.call_class == CallClass::Timing && call.end >= timing_rests_until_ &&
      std::exchange(stalled_since_timing_, false))
    return true;
  if (first || (ring::is_set_up(call.call_class) && (duration > kSlowCall || gap > kMillisecond)))
    return true;
  // Allocations that come in runs are all slow alike, and the first is the one to blame.
  const bool starts_run = call.call_class == CallClass::Alloc &&
                          call.start > std::exchange(last_allocation_at_, call.end) + kMillisecond &&
                          duration > kSlowCall / 2 && call.end >= run_rests_until_;
  if (starts_run) run_rests_until_ = call.end + 2 * kStackRest * kDearestStack;
  return is_due_as_habit(call) || is_sampled_wait(call) || starts_run || (novel && call.end >= rests_until_);
}

// A call that blocks in every step never stands out, but its finding needs a place. So a few in a row
// get one, each time that their number has doubled.
bool StackBudget::is_due_as_habit(const ring::CallRecord& call) {
  constexpr uint64_t kCostly = 20 * kMicrosecond;
  constexpr uint32_t kInARow = 4;
  const bool may_block = call.call_class == CallClass::Copy || call.call_class == CallClass::Fill ||
                         call.call_class == CallClass::Alloc || call.call_class == CallClass::Query;
  if (!may_block || call.end - call.start < kCostly) return false;
  const uint32_t round = ++costly_calls_[static_cast<size_t>(call.call_class)] / kInARow;
  return round >= 2 && std::has_single_bit(round);
}

// A loop that waits many times a step needs the lines that do, though each wait is brief. The distance
// between samples grows by an eighth, so they fall on all places of a step, and a million waits have
// about 80.
bool StackBudget::is_sampled_wait(const ring::CallRecord& call) {
  if (call.call_class != CallClass::Sync || ++waits_ < next_sampled_wait_) return false;
  next_sampled_wait_ += next_sampled_wait_ / 8;
  return call.end >= rests_until_;
}

void StackBudget::charge(const ring::CallRecord& call, uint64_t done) {
  const uint64_t rest = kStackRest * std::min(done - call.end, kDearestStack);
  const bool frequent = call.end < std::max(rests_until_, familiar_until_) + 2 * rest &&
                        !ring::is_set_up(call.call_class) && (call.header.flags & ring::kFirst) == 0;
  if (frequent && stall_ != 0 && stall_ < rest / 2 &&
      std::ranges::find(recent_stacks_, call.stack) != recent_stacks_.end()) {
    familiar_stall_ = 2 * stall_;
    familiar_until_ = done + 20 * rest;
  }
  recent_stacks_[stacks_taken_++ % recent_stacks_.size()] = call.stack;
  if (call.call_class == CallClass::Timing) {
    timing_rests_until_ = done + rest / 10;  // One search may follow hard on another.
  } else {
    rests_until_ = done + rest;
  }
  previous_end_ = done;
}

}  // namespace coldtrace::agent
