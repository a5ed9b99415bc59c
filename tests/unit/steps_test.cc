#include <random>

#include "tests/unit/catch.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

StepSummary steps_of(const Script& script) { return script.analyse().processes.at(0).steps.value(); }

TEST_CASE("a step may hold several waits, after weights were loaded with many more") {
  Script script;
  const auto upload = [&script] {
    script.copy(us(10));
    script.sync();
  };
  for (int tensor = 0; tensor < 900; ++tensor) upload();
  const Nanos start = script.now;
  for (int step = 0; step < 300; ++step) {
    upload();
    upload();
    script.step(us(500));
    script.launch("loss", us(100));
    script.sync();
  }
  const StepSummary steps = steps_of(script);
  CHECK(steps.count == Approx(300).margin(1));
  CHECK(in_ms(steps.p50) == Approx(in_ms(script.now - start) / 300).epsilon(0.01));
}

TEST_CASE("a step with many waits is found though a library picks one of its kernels by size") {
  Script script;
  std::mt19937 random(1);
  for (int step = 0; step < 300; ++step) {
    for (const std::string stage : {"load", "sort", "index", "gather", "update"}) {
      script.launch(stage == "index" ? stage + std::to_string(random() % 6) : stage, us(200));
      script.sync();
    }
  }
  CHECK(steps_of(script).count == Approx(300).margin(5));
}

TEST_CASE("an allocator's polls cut no steps in a loop that blocks to wait") {
  Script script;
  std::mt19937 random(1);
  for (int step = 0; step < 300; ++step) {
    script.launch("forward", us(1));
    if (random() % 2 == 0) script.call("cuEventQuery", CallKind::Poll, us(1));
    script.step(us(500));
  }
  CHECK(steps_of(script).count == Approx(300).margin(1));
}

TEST_CASE("fetching the loss in every twentieth step does not make twenty steps one") {
  Script script;
  for (int step = 0; step < 600; ++step) {
    if (step % 20 == 0) {
      script.copy(us(2));
      script.sync();
    }
    script.step(us(500));
  }
  CHECK(steps_of(script).count == 600);
}

TEST_CASE("a loop that never waits is cut where it repeats, and not at its layers") {
  const int count = GENERATE(20, 3000);
  Script script;
  for (int step = 0; step < count; ++step) {
    script.launch("embed", us(1));
    for (int layer = 0; layer < 24; ++layer) script.launch(layer % 2 == 0 ? "attend" : "mix", us(1));
  }
  script.sync();
  CHECK(steps_of(script).count == static_cast<uint64_t>(count));
}

TEST_CASE("another thread's waits say how many alike launches make a step") {
  Script script;
  for (int step = 0; step < 1000; ++step) {
    script.thread = 1;
    for (int launch = 0; launch < 3; ++launch) script.launch("a", us(10));
    script.thread = 2;
    script.sync();
  }
  CHECK(steps_of(script).count == 1000);
}

TEST_CASE("a helper thread's launches are part of the main thread's steps") {
  Script script;
  for (int step = 0; step < 100; ++step) {
    script.thread = 1;
    script.launch("forward", us(10));
    script.thread = 2;
    for (int layer = 0; layer < 200; ++layer) script.launch("backward", us(1));
    script.thread = 1;
    script.step();
  }
  CHECK(steps_of(script).count == 100);
}

TEST_CASE("two threads that share each step and never wait count it once, without the cold start") {
  Script script;
  for (int step = 0; step < 50; ++step) {
    script.thread = 1;
    script.launch("forward", us(10));
    script.thread = 2;
    script.launch("backward", us(10), step == 0 ? ms(900) : us(5));
  }
  const StepSummary steps = steps_of(script);
  CHECK(steps.count == 50);
  CHECK(steps.worst < ms(1));
}

TEST_CASE("a thread for each request still makes steps") {
  Script script;
  for (script.thread = 1; script.thread <= 5000; ++script.thread) script.step();
  CHECK(steps_of(script).count == 5000);
}

TEST_CASE("idleness is left out of a step's time") {
  std::mt19937 random(GENERATE(range(0U, 5U)));
  const int steps_a_request = GENERATE(1, 100);
  Script script;
  for (int request = 0; request < 400; ++request) {
    script.pass(ms(0.3 + std::exponential_distribution(1 / 50.0)(random)));
    for (int step = 0; step < steps_a_request; ++step) script.step();
  }
  const Report report = script.analyse();
  CHECK(warnings(report).empty());
  CHECK(report.processes[0].steps.value().p99 < us(60));
}

TEST_CASE("a loop that is broken only a few times is still cut where it repeats") {
  const bool waits = GENERATE(true, false);
  Script script;
  for (int step = 0; step < 600; ++step) {
    script.launch("a", us(2));
    script.launch("b", us(2));
    if (step % 100 == 99 && waits) script.sync();
    if (step % 100 == 99 && !waits) script.copy(us(2));
  }
  CHECK(script.analyse().processes[0].steps.value().count == 600);
}

}  // namespace
}  // namespace coldtrace
