#include "agent/recorder/fast_clock.h"

#include <fcntl.h>
#include <unistd.h>

#include <string_view>

#include "agent/hot.h"

namespace coldtrace::agent {

COLDTRACE_HOT_DATA(clock) constinit FastClock fast_clock;

void FastClock::enable_if_trusted() {
  const int file =
      open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  std::array<char, 16> name{};
  enabled_ = ::read(file, name.data(), name.size() - 1) > 0 && std::string_view(name.data()) == "tsc\n";
  close(file);
}

void FastClock::calibrate() {
  if (!enabled_) return;
  uint64_t ticks = 0;
  uint64_t time = 0;
  uint64_t narrowest = UINT64_MAX;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const uint64_t before = now();
    const uint64_t counter = __rdtsc();
    const uint64_t width = now() - before;
    if (width >= narrowest) continue;
    narrowest = width;
    ticks = counter;
    time = before + width / 2;
  }
  const Line& last = lines_[current_];
  const uint64_t elapsed = time - last.time;
  const uint64_t elapsed_ticks = ticks - last.ticks;
  // After a stop or a suspend, the two clocks may have parted; the next round starts afresh.
  const bool sound = elapsed > 10 * kMillisecond && elapsed < kSecond && elapsed_ticks > elapsed / 4 &&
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
