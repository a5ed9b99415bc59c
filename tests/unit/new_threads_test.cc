// Servers that start a thread for each request.
#include <functional>
#include <random>

#include "tests/unit/catch.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

// Requests come at random, each on a new thread. `handle` runs there, before and after its GPU work.
Script server_with(const std::function<void(Script&, int request, bool is_before)>& handle) {
  Script script;
  std::mt19937 random(1);
  for (int request = 1; request <= 400; ++request) {
    script.pass(us(5000 + random() % 40'000));
    script.thread = request;
    handle(script, request, true);
    script.step(ms(1));
    handle(script, request, false);
  }
  return script;
}

void start_slowly(Script& script, Nanos time, Wait wait, WaitTarget target) {
  const Nanos sampled = script.now + time / 2;
  script.read(script.now, sampled, host_sample::NewThread{});
  script.read(sampled, sampled,
              host_sample::StackSample{script.place(13, {}), static_cast<int64_t>(wait), 0,
                                       static_cast<int64_t>(target)});
  script.pass(time);
}

TEST_CASE("a new thread's sleep before its first call is a stall, and the time before the thread is idle") {
  const Finding finding = only_warning(server_with([](Script& script, int request, bool is_before) {
    if (is_before && request % 40 == 0) start_slowly(script, ms(15), Wait::Timer, WaitTarget::Timer);
  }));
  CHECK(finding.leading_cause() == Cause::HostBlocked);
  CHECK(finding.site.value().line == 13);
  CHECK(in_ms(finding.lost) == Approx(150).epsilon(0.02));
}

TEST_CASE("a new thread's wait for its client, and work so short that few samples see it, are no stalls") {
  const Script script = server_with([](Script& script, int request, bool is_before) {
    if (is_before && request % 40 == 0) start_slowly(script, ms(80), Wait::Input, WaitTarget::Socket);
    if (is_before && request % 4 == 1) start_slowly(script, ms(6), Wait::None, WaitTarget::Unknown);
  });
  CHECK(warnings(script.analyse()).empty());
}

TEST_CASE("a sample of a thread that is about to end says nothing of the wait for the next request") {
  const Script script = server_with([](Script& script, int request, bool is_before) {
    const host_sample::StackSample answering{.wait = static_cast<int64_t>(Wait::Output),
                                             .target = static_cast<int64_t>(WaitTarget::Socket)};
    if (!is_before && request % 20 == 0) script.read(script.now + us(100), script.now + us(100), answering);
  });
  const Report report = script.analyse();
  CHECK(warnings(report).empty());
  CHECK(in_ms(report.processes[0].steps.value().worst) < 1.5);
}

}  // namespace
}  // namespace coldtrace
