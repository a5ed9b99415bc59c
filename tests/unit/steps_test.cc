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

TEST_CASE("a call that comes a block late does not part two threads that take turns") {
  Script script;
  for (int step = 0; step < 200; ++step) {
    script.thread = 1;
    script.launch("forward", us(10));
    script.pass(ms(60));
    script.thread = 2;
    script.launch("backward", us(10));
    script.thread = 1;
    script.sync();
  }
  std::vector<Batch> batches;
  script.for_each_batch(0, [&](Batch batch) { batches.push_back(std::move(batch)); });
  // The collector read the second thread's ring just before its first call, and the first thread's after.
  const auto late = std::ranges::find(batches[0].calls, ThreadId{2}, &Call::thread);
  batches[GENERATE(1, 3)].calls.push_back(*late);
  batches[0].calls.erase(late);
  Analysis analysis;
  for (Batch& batch : batches) analysis.consume(std::move(batch));
  const ProcessSummary process = analysis.finish().processes.at(0);
  const StepSummary in_order = steps_of(script);
  CHECK(process.steps.value().count == in_order.count);
  CHECK(process.steps.value().total == in_order.total);
  CHECK(process.other_series.empty());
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
    for (int step = 0; step < steps_a_request + static_cast<int>(random() % steps_a_request); ++step)
      script.step();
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

TEST_CASE("a step with fifteen waits is one step") {
  Script script;
  for (int step = 0; step < 100; ++step) {
    for (const char* kernel : {"forward", "loss", "backward"}) script.launch(kernel, us(100));
    for (int parameter = 0; parameter < 15; ++parameter) {
      script.launch("norm", us(3));
      script.copy(us(1));
      script.sync();
    }
    script.launch("update", us(50));
  }
  CHECK(steps_of(script).count == 100);
}

TEST_CASE("a host that runs ahead of its graph replays has the device's step") {
  Script script;
  for (int step = 1; step <= 1000; ++step) {
    Call& replay = script.launch("", ms(1), us(18));
    replay.kind = CallKind::GraphLaunch;
    replay.graph = 1;
    if (step % 50 == 0) script.sync();
  }
  const Report report = script.analyse();
  const StepSummary& steps = report.processes[0].steps.value();
  CHECK(steps.count == 1000);
  CHECK(in_ms(steps.p50) == Approx(1).epsilon(0.02));
  CHECK(in_ms(steps.worst) == Approx(1).epsilon(0.05));
  CHECK(report.findings.empty());
}

TEST_CASE("a validation pass belongs to the step after it, and is no stall") {
  Script script;
  const auto forward = [&script] {
    for (const char* kernel : {"conv", "norm", "relu", "conv", "norm", "relu", "head"})
      script.launch(kernel, us(100));
  };
  for (int step = 1; step <= 200; ++step) {
    forward();
    for (const char* kernel : {"loss", "conv_grad", "update"}) script.launch(kernel, us(200));
    script.sync();
    for (int batch = 0; batch < (step % 40 == 20 ? 12 : 0); ++batch) {
      script.pass(us(400));
      forward();
      script.launch("argmax", us(5));
      script.sync();
    }
  }
  script.watch();
  const Report report = script.analyse();
  CHECK(report.processes[0].steps.value().count == 200);
  CHECK(in_ms(report.processes[0].steps.value().worst) == Approx(1.35 + 12 * 1.13).epsilon(0.05));
  CHECK(report.findings.empty());
}

TEST_CASE("a helper thread's loop is a series of its own") {
  Script script;
  for (int step = 0; step < 2000; ++step) script.step(us(200));
  const Nanos end = script.now;
  script.thread = 2;
  script.use_new_stream();
  for (script.now = kSecond + ms(1); script.now + ms(20) < end; script.sleep(ms(19))) {
    script.launch("refresh", us(300));
    script.sync();
  }
  script.watch();
  const Report report = script.analyse();
  CHECK(report.processes[0].steps.value().count == 2000);
  CHECK(report.processes[0].steps.value().worst < us(250));
  CHECK(report.processes[0].other_series.at(0).count == Approx(21).margin(1));
  CHECK(warnings(report).empty());
}

TEST_CASE("the steps that a profiler has named are the steps") {
  Script script;
  for (int step = 0; step < 3; ++step) {
    const Nanos start = script.now;
    for (int micro_batch = 0; micro_batch < 10; ++micro_batch) script.step(us(100));
    script.events.spans.push_back(
        {start, script.now, 1, SpanKind::Range, script.name("ProfilerStep#" + std::to_string(step))});
  }
  CHECK(steps_of(script).count == 3);
  CHECK(steps_of(script).source == StepSource::Marker);
}

TEST_CASE("with no steps, a stall is still found") {
  Script script;
  for (int kernel = 0; kernel < 20; ++kernel) {
    script.launch("stage" + std::to_string(kernel), us(2));
    script.pass(us(10));
    if (kernel == 12) script.be_absent(ms(40), host_sample::Preempted{});
  }
  script.sync();
  script.watch();
  CHECK_FALSE(script.analyse().processes[0].steps);
  CHECK(in_ms(only_warning(script).lost) == Approx(40).epsilon(0.01));
}

}  // namespace
}  // namespace coldtrace
