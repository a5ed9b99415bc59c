// An analysis with no end, driven as `serve` drives it.
#include "collector/analysis/process_analysis.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

constexpr Nanos kHour = 3600 * kSecond;

std::vector<Finding> latest_warnings(const Script& script) {
  ProcessAnalysis analysis({}, std::nullopt, {});
  std::vector<Finding> findings;
  Nanos age_at = 0;
  script.for_each_batch(0, [&](Batch batch) {
    const Nanos now = batch.complete_until;
    if (now == 0) return;  // the end, which such a run does not have
    analysis.consume(std::move(batch));
    analysis.catch_up();
    if (now < age_at) return;
    age_at = now + 120 * kSecond;
    analysis.age();
    findings.clear();
    analysis.so_far(findings);
  });
  std::erase_if(findings,
                [](const Finding& one) { return one.severity == Severity::Info || is_bottleneck(one); });
  return findings;
}

// Its steps take a second, and `between` is called in each.
Script service(Nanos length, auto between) {
  Script script;
  script.block = 10 * kSecond;
  for (int step = 1; script.now < length; ++step) {
    script.launch("a", ms(900 + step % 7));
    script.sync();
    between(script, step);
    script.launch("b", ms(100));
    script.sync();
  }
  script.watch();
  return script;
}

TEST_CASE("a spike every hour gets its period") {
  Nanos next = kHour;
  const std::vector<Finding> found =
      latest_warnings(service(7 * kHour + 900 * kSecond, [&](Script& script, int) {
        if (script.now < next) return;
        next += kHour;
        script.sleep(ms(300));
      }));
  REQUIRE(found.size() == 1);
  CHECK(found[0].count == 7);
  CHECK(in_ms(std::get<Spike>(found[0].detail).period.value().time.value()) ==
        Approx(3'600'000).epsilon(0.001));
}

TEST_CASE("a frequent spike counts only its recent stalls, and stays a warning") {
  const std::vector<Finding> found = latest_warnings(service(3 * kHour, [](Script& script, int step) {
    if (step % 5 == 0) script.sleep(ms(30));
  }));
  REQUIRE(found.size() == 1);
  CHECK(found[0].count == Approx(120).margin(10));
}

TEST_CASE("old stalls are not held against the length of the recent past") {
  Nanos next = 800 * kSecond;
  const std::vector<Finding> found = latest_warnings(service(6 * kHour, [&](Script& script, int) {
    script.light = true;
    if (script.now < next) return;
    next += 800 * kSecond;
    script.launch("b", ms(100));
    script.sync(10 * kSecond);
  }));
  CHECK(found.size() == 1);
}

}  // namespace
}  // namespace coldtrace
