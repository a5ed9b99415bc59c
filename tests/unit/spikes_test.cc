#include <random>

#include "tests/unit/catch.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

std::optional<Period> period_of(const Finding& finding) { return std::get<Spike>(finding.detail).period; }

TEST_CASE("stalls in the launch, the gap and the wait make one periodic finding") {
  std::mt19937 random(1);
  Script script;
  Nanos next = script.now + ms(250);
  int beats = 0;
  while (beats < 9) {
    const int where = script.now >= next ? beats++ % 3 : -1;
    if (where >= 0) next += ms(250);
    script.launch("a", us(20) + static_cast<Nanos>(random() % 20000), where == 0 ? ms(13) : us(5));
    if (where == 1) script.pass(ms(13));
    script.sync(where == 2 ? ms(13) : 0);
  }
  const Finding finding = only_warning(script);
  CHECK(finding.count == 9);
  CHECK(in_ms(finding.lost) == Approx(9 * 13).epsilon(0.01));
  CHECK(in_ms(period_of(finding).value().time.value()) == Approx(250).epsilon(0.001));
  CHECK(finding.after_warmup);
}

TEST_CASE("a rare sleep is a stall, however long the program waits for requests besides") {
  const bool idles = GENERATE(false, true);
  Script script;
  for (int step = 1; step <= 40000; ++step) {
    script.step();
    if (idles && step % 10000 == 5000) script.await_request(ms(1100));
    if (step == 1234 || step == 20001 || step == 33333) script.sleep(ms(13));
  }
  script.watch();
  const Finding finding = only_warning(script);
  CHECK(finding.count == 3);
  CHECK_FALSE(period_of(finding));
  CHECK(in_ms(script.analyse().processes[0].time.idle) == Approx(idles ? 4400 : 0));
}

TEST_CASE("a sleep keeps its own finding in a step that a far longer stall shares") {
  Script script;
  const StackId own_line = script.place(7, {});
  for (int step = 1; step <= 2000; ++step) {
    script.launch("a", us(20));
    if (step == 1000) script.wait_for(ms(400), Wait::Child, WaitTarget::Child);
    script.launch("b", us(20));
    if (step % 250 == 0) script.sleep(ms(10), own_line);
    script.launch("c", us(20));
    script.sync();
  }
  script.watch();
  const std::vector<Finding> found = warnings(script.analyse());
  REQUIRE(found.size() == 2);
  CHECK(in_ms(found[0].lost) == Approx(400).epsilon(0.01));
  CHECK(found[1].count == 8);
}

TEST_CASE("stalls with no known cause are a warning only if their size matters") {
  const auto [stall_ms, severity] =
      GENERATE(std::pair(13, Severity::Info), std::pair(130, Severity::Warning));
  Script script;
  for (int step = 1; step <= 40000; ++step) {
    script.launch("a", us(20), step == 1234 || step == 20001 || step == 33333 ? ms(stall_ms) : us(5));
    script.sync();
  }
  const Report report = script.analyse();
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].severity == severity);
  CHECK(std::get<Spike>(report.findings[0].detail).is_noise == (severity == Severity::Info));
  CHECK(in_ms(report.findings[0].lost) == Approx(3 * stall_ms).epsilon(0.01));
}

TEST_CASE("a periodic stall is seen through the regular pause of a paced loop") {
  Script script;
  for (int step = 1; step <= 3000; ++step) {
    script.step();
    script.pass(step % 300 == 0 ? ms(14) : ms(1));
  }
  CHECK(period_of(only_warning(script)).value().steps == 300);
}

TEST_CASE("a stall in the first steps is judged once the baseline has settled") {
  Script script;
  for (int step = 0; step < 1000; ++step) {
    script.launch("a", us(20), step == 3 ? ms(9) : us(5));
    script.sync();
  }
  CHECK(in_ms(only_warning(script).lost) == Approx(9).epsilon(0.01));
}

TEST_CASE("a call that the typical step lacks is all excess, though it is always equally slow") {
  Script script;
  for (int step = 1; step <= 1000; ++step) {
    script.step();
    if (step % 50 == 25) script.call("cudaFree", CallKind::Alloc, ms(1.2));
  }
  const Finding finding = only_warning(script);
  CHECK(finding.api == "cudaFree");
  CHECK(period_of(finding).value().steps == 50);
  CHECK(in_ms(finding.lost) == Approx(20 * 1.2).epsilon(0.01));
}

TEST_CASE("a sweep that allocates anew for each size is no warning") {
  Script script;
  for (uint64_t size = 1; size <= 12; ++size) {
    script.call("cudaMalloc", CallKind::Alloc, ms(0.6)).bytes = size << 20;
    for (int step = 0; step < 100; ++step) script.step();
    script.call("cudaFree", CallKind::Alloc, ms(1.2));
  }
  CHECK(warnings(script.analyse()).empty());
}

TEST_CASE("a server that idles in the middle of its step has no warning") {
  std::mt19937 random(GENERATE(range(0U, 5U)));
  Script script;
  for (int request = 0; request < 1000; ++request) {
    script.step(ms(1));
    script.launch("clear", us(5));
    script.pass(ms(std::exponential_distribution(1 / 20.0)(random)));
  }
  const Report report = script.analyse();
  CHECK(warnings(report).empty());
  CHECK(report.processes[0].steps.value().p50 < ms(1.2));
}

TEST_CASE("a huge stall is not mistaken for idleness") {
  const auto [steps, preparation_ms, stall_ms] =
      GENERATE(std::tuple(1000, 0, 700), std::tuple(1000, 1, 500), std::tuple(12, 0, 400));
  Script script;
  for (int step = 0; step < steps; ++step) {
    script.pass(ms(preparation_ms + (step == steps / 2 ? stall_ms : 0)));
    script.step(ms(1));
  }
  CHECK(in_ms(script.analyse().findings.at(0).lost) == Approx(stall_ms).epsilon(0.01));
}

TEST_CASE("a stall is seen past a busy second GPU, a copy with no record, and a new kernel") {
  Script script;
  for (int step = 0; step < 1000; ++step) {
    script.copy(0);
    script.events.device_ops.pop_back();
    if (step == 500) script.launch("new", us(5));
    script.launch("a", us(100), step == 300 ? ms(50) : us(5));
    if (step == 300)
      script.events.device_ops.push_back({script.now - ms(50), script.now, 0, DeviceOpKind::Kernel, 0, 1});
    script.sync(step == 500 || step == 777 ? ms(50) : 0);
  }
  CHECK(only_warning(script).count == 3);
}

TEST_CASE("more work is no spike") {
  Script script;
  for (int step = 1; step <= 2000; ++step) {
    if (step % 40 == 0) {
      for (int launch = 0; launch < 2000; ++launch) script.launch("a", us(4), us(2));
    }
    script.step(step % 40 == 20 ? ms(30) : us(20));
  }
  CHECK(script.analyse().findings.empty());
}

TEST_CASE("a gap that is slow once in every step is no spike") {
  Script script;
  for (int step = 0; step < 200; ++step) {
    for (int layer = 0; layer < 24; ++layer) {
      script.launch("a", us(2));
      if (layer == 7) script.pass(ms(2));
    }
    script.sync();
  }
  CHECK(script.analyse().findings.empty());
}

TEST_CASE("a stall behind queued work costs only what the GPU was starved") {
  const double queued_ms = GENERATE(10, 40);
  Script script;
  for (int step = 0; step < 100; ++step) {
    script.launch("a", ms(queued_ms));
    if (step == 50) script.pass(ms(30));
    script.launch("b", us(2));
    script.sync();
  }
  script.watch();
  if (queued_ms > 30) {
    CHECK(script.analyse().findings.empty());
  } else {
    CHECK(in_ms(only_warning(script).lost) == Approx(20).epsilon(0.01));
  }
}

TEST_CASE("a stall that holds up two threads is booked once") {
  Script script;
  for (int step = 0; step < 1000; ++step) {
    script.thread = 1;
    script.launch("a", us(20));
    script.thread = 2;
    script.sync(step == 500 ? ms(8) : 0);
  }
  CHECK(in_ms(only_warning(script).lost) == Approx(8).epsilon(0.02));
}

TEST_CASE("of two threads' gaps over one stall, the one with a place is kept") {
  Script script;
  const StackId loop = script.place(14, {});
  for (int step = 0; step < 10000; ++step) {
    script.thread = 1;
    script.launch("a", us(20)).stack = loop;
    script.thread = 2;
    if (step == 501) script.pass(us(150));
    script.copy(us(2));
    script.sync();
    if (step == 500) script.pass(ms(20));
  }
  CHECK(only_warning(script).site.value().line == 14);
}

TEST_CASE("the tracer's own pauses are booked to it, and get no period") {
  const bool on_own_thread = GENERATE(true, false);
  Script script;
  for (int step = 1; step <= 5000; ++step) {
    const Call launch = script.launch("a", us(20), step % 300 == 0 ? ms(1) : us(5));
    if (step % 300 == 0 && on_own_thread)
      script.span(SpanKind::Tracer, launch.start + us(2), launch.end - us(2), 1);
    if (step % 300 == 0 && !on_own_thread)
      script.span(SpanKind::TracerFlush, launch.start - us(9), launch.end - us(4), 0);
    script.sync();
  }
  const Report report = script.analyse();
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].severity == Severity::Info);
  CHECK(report.findings[0].causes[0].cause == Cause::Tracer);
  CHECK_FALSE(period_of(report.findings[0]));
}

TEST_CASE("a flush that merely waited for a stalled thread does not take the blame") {
  Script script;
  for (int step = 1; step <= 1000; ++step) {
    const Call launch = script.launch("a", us(20), step == 500 ? ms(9) : us(5));
    if (step == 500) script.span(SpanKind::TracerFlush, launch.start + ms(1), launch.end + us(100), 0);
    script.sync();
  }
  CHECK(only_warning(script).causes[0].cause == Cause::Unknown);
}

TEST_CASE("of a flush and a long call that began together, the one that ran held the driver") {
  const bool on_other_thread = GENERATE(true, false);
  const bool call_runs = GENERATE(true, false);
  Script script;
  const ThreadId caller = on_other_thread ? 2 : 1;
  for (int step = 1; step <= 20000; ++step) {
    if (step == 10000) {
      script.thread = caller;
      const Call pin = script.call("cudaMallocHost", CallKind::Alloc, ms(30));
      if (!call_runs) script.read(pin.start, pin.end, host_sample::Blocked{});
      script.span(SpanKind::TracerFlush, pin.start + us(27), pin.end + us(70), 0);
      script.thread = 1;
      if (on_other_thread) {
        script.now = pin.start + us(23);
        script.read(script.now, pin.end, host_sample::Blocked{});
        script.launch("a", us(20), ms(30));
      }
    }
    script.step();
  }
  script.watch();
  script.thread = 2;
  script.watch();

  const Report report = script.analyse();
  const Cause programs = on_other_thread ? Cause::OtherThread : Cause::Allocation;
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].causes[0].cause == (call_runs ? programs : Cause::Tracer));
  CHECK(in_ms(report.findings[0].causes[0].time) == Approx(30).epsilon(0.01));
}

TEST_CASE("a stall after the last work is teardown") {
  Script script;
  for (int step = 0; step < 1000; ++step) {
    script.step();
    for (int buffer = 0; buffer < 2; ++buffer) script.call("cudaFree", CallKind::Alloc, us(2));
  }
  script.call("cudaFree", CallKind::Alloc, ms(20));
  const bool goes_on = GENERATE(true, false);
  if (goes_on) script.step();
  CHECK(warnings(script.analyse()).size() == (goes_on ? 1 : 0));
}

TEST_CASE("waits whose device records come too late are counted, not blamed") {
  Script script;
  for (int step = 1; step <= 20000; ++step) script.step(step % 40 == 0 ? ms(20) : us(20));
  const Report report = script.analyse(4 * kSecond);
  CHECK(report.processes[0].late > 0);
  CHECK(report.findings.empty());
}

}  // namespace
}  // namespace coldtrace
