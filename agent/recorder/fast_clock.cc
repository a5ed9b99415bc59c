#include "agent/recorder/fast_clock.h"

#include "agent/hot.h"
#include "agent/paths.h"

namespace coldtrace::agent {

COLDTRACE_HOT_DATA(clock) constinit FastClock fast_clock;

void FastClock::enable_if_trusted() {
  std::array<char, 32> name{};
  enabled_ = read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", name) ==
             kCounterClockSource;
}

void FastClock::calibrate() {
  if (!enabled_) return;
  const auto [time, ticks, narrowest] = pair_clocks([] { return read_counter(); });
  const Line& last = lines_[current_];
  const uint64_t elapsed = time - last.time;
  const uint64_t elapsed_ticks = ticks - last.ticks;
  // After a stop or a suspend, the two clocks may have parted; the next round starts afresh.
  const bool sound = elapsed > 10 * kMillisecond && elapsed < kSecond && elapsed_ticks > elapsed / 64 &&
                     elapsed_ticks < 8 * elapsed && narrowest < kMicrosecond;
  const uint32_t index = (current_ + 1) % lines_.size();
  Line& next = lines_[index];
  next.ticks = ticks;
  next.time = time;
  next.slope = sound ? (elapsed << kSlopeBits) / elapsed_ticks : 0;
  next.valid_ticks = sound ? 2 * elapsed_ticks : 0;
  current_ = index;
}

}  // namespace coldtrace::agent
