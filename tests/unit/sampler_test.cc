#include "agent/sampler/schedule.h"
#include "common/wait_kind.h"
#include "tests/unit/catch.h"

namespace coldtrace::agent::sampler {
namespace {

using ring::SampleTrigger;
using ring::Wait;
using ring::WaitTarget;

WaitKind wait_in_text(int call, const std::string& rest) {
  return wait_in_call(parse_system_call(std::to_string(call) + " " + rest).value_or(SystemCall{}));
}

TEST_CASE("what a thread waits for is told with or without the right to see its system call") {
  CHECK(wait_in_kernel_function("futex_do_wait", 'S').wait == Wait::Signal);
  CHECK(wait_in_kernel_function("do_wait", 'S') == WaitKind{Wait::Child, WaitTarget::Child});
  CHECK(wait_in_kernel_function("anon_pipe_write", 'S') == WaitKind{Wait::Output, WaitTarget::Pipe});
  CHECK(wait_in_kernel_function("0", 'S').wait == Wait::Unknown);
  CHECK(wait_in_kernel_function("jbd2_log_wait_commit", 'D') == WaitKind{Wait::Disk, WaitTarget::Disk});
  CHECK(wait_in_text(SYS_futex, "0x7f00 0x80 0x2 0x0 0x0 0x0 0x7ffc 0x7f12") ==
        WaitKind{Wait::Lock, WaitTarget::Lock});
  CHECK(wait_in_text(SYS_futex, "0x7f00 0x189 0x0 0x0 0x0 0x0 0x7ffc 0x7f12") ==
        WaitKind{Wait::Signal, WaitTarget::Condition});
  CHECK(wait_in_text(SYS_fsync, "0x3 0x0 0x0 0x0 0x0 0x0 0x7ffc 0x7f12") ==
        WaitKind{Wait::Disk, WaitTarget::Disk});
  CHECK(wait_in_text(SYS_ppoll, "0x0 0x0 0x7f00 0x0 0x0 0x0 0x7ffc 0x7f12").wait == Wait::Timer);
  CHECK(wait_in_text(SYS_ppoll, "0x0 0x0 0x0 0x0 0x0 0x0 0x7ffc 0x7f12").wait == Wait::Signal);
  CHECK(!parse_system_call("running\n"));
  CHECK(parse_system_call("-1 0x7ffc 0x7f12\n").value_or(SystemCall{}).stack_pointer == 0x7ffc);
}

// Looks every 2 ms at one gap, and returns how many samples the gap itself brought.
int samples_in_gap(Schedule& schedule, uint64_t start, uint64_t length, uint32_t position = 1) {
  int count = 0;
  for (uint64_t time = start + kMillisecond; time < start + length; time += 2 * kMillisecond) {
    schedule.observe(start, position, false, time);
    const std::optional<SampleTrigger> trigger = schedule.due(time, 0);
    if (trigger) schedule.note_steady_sample(time, 3600 * kSecond);
    count += trigger == SampleTrigger::Gap ? 1 : 0;
  }
  return count;
}

TEST_CASE("samples get rarer as a gap grows") {
  Schedule schedule;
  CHECK(samples_in_gap(schedule, kSecond, 5 * kMillisecond) == 2);
  CHECK(samples_in_gap(schedule, 2 * kSecond, 60 * kSecond) == 10);  // at 1, 3, 5, 9 and so on to 513 ms
}

TEST_CASE("gaps of a usual length are passed over, but not a longer one, nor one at another position") {
  constexpr uint64_t kUsual = 4 * kMillisecond;
  Schedule schedule;
  int count = 0;
  uint64_t time = kSecond;
  for (; time < 11 * kSecond; time += kUsual) count += samples_in_gap(schedule, time, kUsual);
  CHECK(count < 100);
  CHECK(samples_in_gap(schedule, time, 2 * kUsual) > 0);
  CHECK(samples_in_gap(schedule, time + 2 * kUsual, kUsual, 2) == 2);
}

TEST_CASE("most of a dozen long stalls at one position are sampled") {
  Schedule schedule;
  int sampled = 0;
  for (uint64_t stall = 1; stall <= 12; ++stall)
    sampled += samples_in_gap(schedule, stall * kSecond, 20 * kMillisecond) > 0 ? 1 : 0;
  CHECK(sampled >= 8);
}

TEST_CASE("another thread that holds the GIL brings a sample in any gap, and ever more rarely") {
  Schedule schedule;
  schedule.note_steady_sample(kSecond, 3600 * kSecond);
  int count = 0;
  for (uint64_t start = kSecond; start < 2 * kSecond; start += kMillisecond) {
    for (const uintptr_t holder : {0, 0x7000, 0x7000}) {
      schedule.observe(start, 1, false, start + kMicrosecond);
      schedule.observe_python(holder);
      count += schedule.due(start + kMicrosecond, 0) ? 1 : 0;
    }
    if (start == kSecond) CHECK(count == 1);
  }
  CHECK((count > 4 && count < 30));
}

TEST_CASE("a long call is no part of the gap after it") {
  Schedule schedule;
  schedule.note_steady_sample(kSecond, kSecond);
  schedule.observe(kSecond, 1, true, kSecond + 50 * kMillisecond);
  schedule.observe(kSecond, 1, false, kSecond + 52 * kMillisecond);
  CHECK(!schedule.due(kSecond + 52 * kMillisecond, 4 * kMillisecond));
  schedule.observe(kSecond, 1, false, kSecond + 54 * kMillisecond);
  CHECK(schedule.due(kSecond + 54 * kMillisecond, 4 * kMillisecond) == SampleTrigger::Gap);
}

}  // namespace
}  // namespace coldtrace::agent::sampler
