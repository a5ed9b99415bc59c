#include <random>

#include "collector/analysis/detectors/periodic_series.h"
#include "tests/unit/catch.h"

namespace coldtrace {
namespace {

constexpr Nanos kStep = 40 * kMicrosecond;
constexpr unsigned kRuns = 1000;

// Spikes in a loop whose speed wanders, so that a beat in time is none in steps, and the reverse.
class Run {
 public:
  explicit Run(unsigned seed) : engine_(seed) {}

  double uniform(double low, double high) { return std::uniform_real_distribution(low, high)(engine_); }

  void spike_at_time(double time, double milliseconds) {
    const auto step = static_cast<uint64_t>(time / kStep + 300 * std::sin(time / 3e7) + 300);
    add(static_cast<Nanos>(time), step, milliseconds);
  }

  void spike_at_step(uint64_t step, double milliseconds) {
    const auto position = static_cast<double>(step);
    add(static_cast<Nanos>((position + 300 * std::sin(position / 700) + 300) * kStep), step, milliseconds);
  }

  // A loop of 30 ms steps looks at a timer before each, and is held up for 300 ms in a share of them. With no
  // period, it stalls at random.
  void poll_timer(double period, int beats, double held_share = 0) {
    double time = 0;
    for (uint64_t step = 0, beat = 1; std::cmp_less_equal(beat, beats); ++step) {
      const double previous = time;
      time += uniform(24e6, 36e6) + (held_share > 0 && uniform(0, 1) < held_share ? 300e6 : 0);
      if (period > 0 ? time < static_cast<double>(beat) * period : uniform(0, 1) > 0.1) continue;
      add(static_cast<Nanos>(time), step, 20);
      stalls_.back().typical = 30 * kMillisecond;
      stalls_.back().previous_step_at = static_cast<Nanos>(previous);
      time += 20e6;
      ++beat;
    }
  }

  void add_noise(int count, double length) {
    for (; count > 0; --count)
      spike_at_time(uniform(0, length), std::exp(uniform(std::log(0.2), std::log(5))));
  }

  std::vector<PeriodicSeries> trains() {
    std::ranges::sort(stalls_, {}, [](const Stall& stall) { return stall.interval.start; });
    return take_periodic_series(stalls_);
  }

 private:
  void add(Nanos time, uint64_t step, double milliseconds) {
    const auto excess = static_cast<Nanos>(milliseconds * kMillisecond);
    stalls_.push_back({.interval = {time, time + excess},
                       .causes = {{Cause::Unknown, excess}},
                       .step = step,
                       .time = excess + kStep,
                       .typical = kStep,
                       .began = time});
  }

  std::mt19937 engine_;
  std::vector<Stall> stalls_;
};

bool has_period(const PeriodicSeries& train, double period) {
  return train.period.time && std::abs(static_cast<double>(*train.period.time) / period - 1) < 0.02;
}

TEST_CASE("a timer that a loop of long steps polls has its own period, and no multiple of it") {
  unsigned found = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    Run run(seed);
    const double period = run.uniform(120e6, 400e6);
    run.poll_timer(period, 40);
    const std::vector<PeriodicSeries> trains = run.trains();
    found += trains.size() == 1 && has_period(trains[0], period) ? 1 : 0;
  }
  CHECK(found >= 95);
}

TEST_CASE("a polled timer keeps its period though other stalls delay it, and random stalls gain none") {
  unsigned found = 0;
  unsigned invented = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    Run timer(seed);
    const double period = timer.uniform(500e6, 900e6);
    timer.poll_timer(period, 12, 0.02);
    const std::vector<PeriodicSeries> trains = timer.trains();
    found += trains.size() == 1 && has_period(trains[0], period) ? 1 : 0;
    Run random(seed);
    random.poll_timer(0, 12, random.uniform(0, 0.5));
    invented += random.trains().size();
  }
  CHECK(found >= 180);
  CHECK(invented <= 1);
}

TEST_CASE("a period is found despite jitter, missed beats and as many unrelated spikes", "[long]") {
  unsigned found = 0;
  for (unsigned seed = 0; seed < kRuns; ++seed) {
    Run run(seed);
    const double period = run.uniform(100e6, 2e9);
    const int beats = static_cast<int>(run.uniform(20, 50));
    const double jitter = run.uniform(0, 0.01) * period;
    for (int beat = 1; beat <= beats; ++beat) {
      if (run.uniform(0, 1) > 0.2)
        run.spike_at_time(beat * period + run.uniform(-jitter, jitter), run.uniform(1, 3));
    }
    run.add_noise(beats, beats * period);
    const std::vector<PeriodicSeries> trains = run.trains();
    found += trains.size() == 1 && has_period(trains[0], period) ? 1 : 0;
  }
  CHECK(found >= kRuns * 99 / 100);
}

TEST_CASE("random spikes get no period", "[long]") {
  unsigned invented = 0;
  for (unsigned seed = 0; seed < kRuns; ++seed) {
    Run run(seed);
    run.add_noise(static_cast<int>(std::exp(run.uniform(std::log(3), std::log(150)))),
                  run.uniform(0.2e9, 60e9));
    invented += run.trains().empty() ? 0 : 1;
  }
  CHECK(invented < kRuns / 100);
}

TEST_CASE("spikes that crowd a loop at random get no period from the loop itself", "[long]") {
  Run run(GENERATE(range(0U, 10U)));
  for (uint64_t step = 0; step < 3000; ++step) {
    if (run.uniform(0, 1) < 0.1) run.spike_at_step(step * 100, 0.3);
  }
  CHECK(run.trains().empty());
}

TEST_CASE("a counter gives a period in steps, and a timer one in time") {
  Run run(GENERATE(range(0U, 10U)));
  for (uint64_t beat = 1; beat <= 20; ++beat) {
    run.spike_at_step(beat * 3000, 1);
    run.spike_at_time(static_cast<double>(beat) * 170e6 + run.uniform(0, 1e5), 2);
  }
  std::vector<PeriodicSeries> trains = run.trains();
  REQUIRE(trains.size() == 2);
  if (trains[0].period.time) std::swap(trains[0], trains[1]);
  CHECK(trains[0].period.steps == 3000);
  CHECK_FALSE(trains[0].period.time);
  CHECK(has_period(trains[1], 170e6));
  CHECK_FALSE(trains[1].period.steps);
}

TEST_CASE("a beat that slips now and then keeps its own period, not a multiple") {
  Run run(1);
  uint64_t step = 0;
  for (int beat = 1; beat <= 130; ++beat) run.spike_at_step(step += beat % 12 == 0 ? 46 : 42, 0.25);
  const std::vector<PeriodicSeries> trains = run.trains();
  REQUIRE(trains.size() == 1);
  CHECK(trains[0].period.steps == 42);
}

TEST_CASE("a preemptor that is served in slices has one period, and a single visit has none") {
  const int visits = GENERATE(1, 8, 500);
  Run run(1);
  double time = 0;
  for (int visit = 0; visit < visits; ++visit) {
    time += 500e6 + run.uniform(0, 3e6);  // It sleeps and then works, so its phase drifts.
    for (int slice = 0; slice < 6; ++slice) run.spike_at_time(time + slice * 8e6, 4);
  }
  const std::vector<PeriodicSeries> trains = run.trains();
  REQUIRE(trains.size() == (visits > 1 ? 1 : 0));
  if (visits == 1) return;
  CHECK(has_period(trains[0], 501.5e6));
  CHECK(std::ssize(trains[0].stalls) == 6L * visits);
}

}  // namespace
}  // namespace coldtrace
