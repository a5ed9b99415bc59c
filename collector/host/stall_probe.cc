#include "collector/host/stall_probe.h"

#include <asm/perf_regs.h>
#include <sys/ioctl.h>

#include <algorithm>

namespace coldtrace {
namespace {

constexpr size_t kStackBytes = 16384;

// What perf calls the registers that unwinding needs, in the order of a sample.
using SampledRegister = std::pair<int, Snapshot::Register>;
constexpr auto kRegisters = std::to_array<SampledRegister>({
#ifdef __x86_64__
    {PERF_REG_X86_BP, Snapshot::kFramePointer},
    {PERF_REG_X86_SP, Snapshot::kStackPointer},
    {PERF_REG_X86_IP, Snapshot::kInstruction},
#else
    {PERF_REG_ARM64_X29, Snapshot::kFramePointer},
    {PERF_REG_ARM64_LR, Snapshot::kLink},
    {PERF_REG_ARM64_SP, Snapshot::kStackPointer},
    {PERF_REG_ARM64_PC, Snapshot::kInstruction},
#endif
});

}  // namespace

bool StallProbe::is_due(Nanos last_call_at, Nanos now) {
  constexpr Nanos kRound = 500 * kMillisecond;
  constexpr int kMaxGaps = 16;
  if (now > round_start_ + kRound) {
    if (gaps_in_round_ < kMaxGaps / 4) shortest_gap_ = std::max(shortest_gap_ / 2, kMillisecond);
    round_start_ = now;
    gaps_in_round_ = 0;
  }
  if (std::exchange(gap_start_, last_call_at) != last_call_at) next_look_ = 0;
  if (now < std::max(next_look_, last_call_at + shortest_gap_)) return false;
  if (next_look_ == 0 && ++gaps_in_round_ % kMaxGaps == 0) shortest_gap_ *= 2;
  next_look_ = now + (now - last_call_at);
  return true;
}

bool StallProbe::is_steady_sample_due(Nanos last_call_at, Nanos now) {
  // Not a round number, so that it does not keep pace with a loop.
  constexpr Nanos kInterval = 97 * kMillisecond;
  if (now < next_steady_ || now > last_call_at + kSecond) return false;
  next_steady_ = now + kInterval;
  return true;
}

void StallProbe::ask_for_sample(const PerfRing& ring, SampleTrigger trigger) {
  if (asked_at_ != 0 || !ring) return;
  trigger_ = trigger;
  if (!sampler_) {
    perf_event_attr event = software_event(PERF_COUNT_SW_TASK_CLOCK);
    event.disabled = 1;
    event.sample_period = 100 * kMicrosecond;
    event.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    for (const SampledRegister& one : kRegisters) event.sample_regs_user |= uint64_t{1} << one.first;
    event.sample_stack_user = kStackBytes;
    sampler_ = open_event(event, task_, -1);
    ioctl(sampler_.get(), PERF_EVENT_IOC_SET_OUTPUT, ring.descriptor());
  }
  ioctl(sampler_.get(), PERF_EVENT_IOC_REFRESH, 1);  // It turns itself off after one.
  asked_at_ = monotonic_now();
}

Snapshot StallProbe::take_sample(const PerfRecord& record) {
  enum Word { kTime, kCpu, kAbi, kFirstRegister, kRoom = kFirstRegister + kRegisters.size(), kData };

  const std::span<const uint64_t> words = record.words;
  Snapshot snapshot{thread_, static_cast<Nanos>(words[kTime]), trigger_};
  snapshot.is_of_long_gap =
      trigger_ == SampleTrigger::CollectorGap && snapshot.time > gap_start_ + kSecond / 2;
  // It is taken only outside the kernel, so a late one is of whatever came after a long system call.
  const bool is_late = snapshot.time > std::exchange(asked_at_, 0) + kMillisecond;
  if (is_late || words.size() <= kData || words[kAbi] != PERF_SAMPLE_REGS_ABI_64) return snapshot;
  for (size_t index = 0; index < kRegisters.size(); ++index)
    snapshot.registers[kRegisters[index].second] = words[kFirstRegister + index];
  const auto data = words.subspan(kData, std::min(words.back() / sizeof(uint64_t), words.size() - kData - 1));
  snapshot.stack.assign(data.begin(), data.end());
  return snapshot;
}

}  // namespace coldtrace
