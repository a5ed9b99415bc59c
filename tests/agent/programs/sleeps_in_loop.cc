// A loop that sleeps now and then: sleeps_in_loop between|inside|paced|late|threads|requests STEPS MS STEP...
// The steps that sleep for MS are listed. `paced` runs at 100 Hz and sleeps between steps, `late` sleeps near
// the end of a step of 200 launches, and `threads` gives each step a thread of its own. So does `requests`,
// where the steps come at uneven intervals, and sleep before their first launch.
#include <set>
#include <string>
#include <string_view>
#include <thread>

#include "tests/agent/programs/gpu.h"
#include "tests/agent/programs/own_timings.h"

namespace {

constexpr int64_t kPaceNs = 10 * kMillisecond;

[[gnu::noinline]] void write_log(int milliseconds) { REQUIRE(usleep(milliseconds * 1000) == 0); }

struct Shape {
  int launches;
  int64_t ns_per_launch;
  int sleeps_after;  // launches; 0 is before the step
};

Shape shape_of(std::string_view mode) {
  if (mode == "late") return {200, 3000, 195};
  if (mode == "requests") return {2, 4'000'000, 0};
  return {2, 100'000, mode == "inside" || mode == "threads" ? 1 : 0};
}

void run_step(const Gpu& gpu, OwnTimings& own, const Shape& shape, int sleep_ms) {
  for (int launch = 0; launch < shape.launches; ++launch) {
    if (sleep_ms > 0 && launch == shape.sleeps_after) own.time("planted", [&] { write_log(sleep_ms); });
    const int64_t start = now_ns();
    REQUIRE(gpu.launch_on(gpu.memory) == CUDA_SUCCESS);
    spin_until(start + shape.ns_per_launch);
  }
  REQUIRE(Gpu::wait() == CUDA_SUCCESS);
}

}  // namespace

int main(int argc, char** argv) {
  REQUIRE(argc >= 4);
  const std::string_view mode = argv[1];
  const int steps = std::stoi(argv[2]);
  const int milliseconds = std::stoi(argv[3]);
  std::set<int> sleepers;
  for (int index = 4; index < argc; ++index) sleepers.insert(std::stoi(argv[index]));
  const Shape shape = shape_of(mode);
  OwnTimings own;
  const Gpu gpu;
  const int64_t start = now_ns();
  for (int step = 0; step < steps; ++step) {
    const int sleep_ms = sleepers.contains(step) ? milliseconds : 0;
    // A sleep that follows the step before has already used up this step's wait for the timer.
    if (mode == "paced" && sleep_ms == 0) own.idle([&] { return sleep_until(start + step * kPaceNs); });
    if (mode == "requests")
      own.idle([&] { return sleep_until(now_ns() + (2000 + 7919L * step * step % 6001) * 1000); });
    own.time("step", [&] {
      if (mode != "threads" && mode != "requests") return run_step(gpu, own, shape, sleep_ms);
      std::thread([&] {
        gpu.enter();
        run_step(gpu, own, shape, sleep_ms);
      }).join();
    });
  }
  own.print();
}
