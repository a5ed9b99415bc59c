#include "agent/cupti/leak_watch.h"

#include "tests/unit/catch.h"

namespace coldtrace::agent::cupti {
namespace {

// The millions of launches after which the watch speaks up, or 0 if it does not in 20.
int millions_until_alarm(bool has_graph, uint64_t growth_per_launch) {
  LeakWatch watch;
  uint64_t peak = 5'000'000'000;
  CHECK_FALSE(watch.has_lost_too_much(peak));
  if (has_graph) watch.note_graph();
  for (int millions = 1; millions <= 20; ++millions) {
    for (int launch = 0; launch < 1'000'000; ++launch) watch.note_launch();
    peak += growth_per_launch * 1'000'000;
    if (watch.has_lost_too_much(peak)) return millions;
  }
  return 0;
}

TEST_CASE("CUPTI's leak is borne up to 256 MB") { CHECK(millions_until_alarm(true, 32) == 8); }

TEST_CASE("a CUPTI that does not leak is kept") { CHECK(millions_until_alarm(true, 0) == 0); }

TEST_CASE("a program's own growth does not bring the alarm forward") {
  CHECK(millions_until_alarm(false, 1000) == 0);
  CHECK(millions_until_alarm(true, 1000) == 8);
}

}  // namespace
}  // namespace coldtrace::agent::cupti
