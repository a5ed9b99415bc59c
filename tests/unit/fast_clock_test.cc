#include "agent/recorder/fast_clock.h"

#include <thread>

#include "tests/unit/catch.h"

namespace coldtrace::agent {
namespace {

TEST_CASE("the fast clock keeps to the monotonic one, calibrated or not") {
  constexpr uint64_t kSlack = 5 * kMicrosecond;
  fast_clock.enable_if_trusted();
  for (int round = 0; round < 8; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(round == 5 ? 120 : 20));
    const uint64_t before = now();
    const uint64_t reading = fast_clock.read();
    const uint64_t after = now();
    CHECK(reading + kSlack > before);
    CHECK(reading < after + kSlack);
    fast_clock.calibrate();
  }
}

}  // namespace
}  // namespace coldtrace::agent
