// What a wait for the GIL does and does not explain.
#include "tests/unit/catch.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

// With a sample, which shows thread 9 holding it.
void wait_for_gil(Script& script, Nanos time) {
  script.read(script.now + time / 2, script.now + time / 2, host_sample::GilHolder{9, script.place(23, {})});
  script.wait_for(time, Wait::Signal, WaitTarget::Gil);
}

TEST_CASE("a brief wait for the GIL takes over neither the idle time beside it nor that of nearby steps") {
  Script script;
  for (int step = 1; step <= 600; ++step) {
    if (step % 100 == 0) wait_for_gil(script, us(100));
    script.pass(us(5));
    step <= 4 ? script.await_request(ms(20)) : script.be_absent(ms(20), host_sample::Blocked{});
    script.step(ms(1));
  }
  script.watch();
  const Report report = script.analyse();
  CHECK(warnings(report).empty());
  CHECK(in_ms(report.processes[0].steps.value().worst) < 1.5);
}

TEST_CASE("a short wait with no sample, some steps after one for the GIL, is the same trouble") {
  Script script;
  for (int step = 1; step <= 3020; ++step) {
    if (step % 300 == 0) wait_for_gil(script, ms(25));
    if (step % 300 == 7 && step > 300) script.be_absent(ms(2), host_sample::Blocked{});
    script.step(ms(1));
  }
  script.watch();
  const Finding finding = only_warning(script);
  CHECK(finding.leading_cause() == Cause::PythonGil);
  CHECK(in_ms(finding.lost) == Approx(10 * 27).epsilon(0.02));
}

TEST_CASE("a wait that was too long to escape the sampler is not taken for the GIL") {
  Script script;
  for (int step = 1; step <= 600; ++step) {
    script.launch("a", us(2));
    script.pass(us(10));
    if (step % 100 == 0) wait_for_gil(script, ms(400));
    if (step == 298) script.be_absent(ms(300), host_sample::Blocked{});
    script.sync();
    script.step(ms(10));
  }
  script.watch();
  const std::vector<Finding> found = warnings(script.analyse());
  REQUIRE(found.size() == 2);
  CHECK(in_ms(found[1].lost) == Approx(300).epsilon(0.02));
}

TEST_CASE("a longer stall beside a wait for the GIL is not its consequence") {
  Script script;
  for (int step = 1; step <= 600; ++step) {
    script.launch("a", us(2));
    script.pass(us(10));
    if (step % 50 == 0) wait_for_gil(script, ms(6));
    if (step == 301) script.pass(ms(200));
    script.sync();
  }
  script.watch();
  const std::vector<Finding> found = warnings(script.analyse());
  REQUIRE(found.size() == 2);
  CHECK(found[0].leading_cause() == Cause::HostBusy);
  CHECK(found[1].leading_cause() == Cause::PythonGil);
  CHECK(in_ms(found[1].lost) == Approx(12 * 6).epsilon(0.02));
}

}  // namespace
}  // namespace coldtrace
