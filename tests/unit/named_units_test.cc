// Steps and requests that NVTX ranges name.
#include "collector/analysis/units/range_name.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

void add_range(Script& script, const std::string& name, Nanos start, ThreadId thread = 1) {
  script.events.spans.push_back({start, script.now + 1, thread, SpanKind::Range, script.name(name)});
}

RequestSummary requests_in(Script& script) {
  script.unit_names.request = "request";
  script.watch();
  return script.analyse().processes[0].requests.value();
}

TEST_CASE("a name matches in any letter case, with a star, or without its id") {
  const auto [given, name, text, matches] = GENERATE(
      table<std::string, std::string, std::string, bool>({{"request", "request 17", "", true},
                                                          {"request", "Request #", "Request 81f3", true},
                                                          {"request", "request ffda", "", true},
                                                          {"req", "req-a3f9-77", "", true},
                                                          {"step", "step12", "", true},
                                                          {"request 8*", "request #", "request 81f3", true},
                                                          {"request 8*", "request #", "request 91f3", false},
                                                          {"request", "request setup", "", false},
                                                          {"step", "optimizer.step", "", false},
                                                          {"step", "step1_forward", "", false},
                                                          {"llama", "llama3_step", "", false},
                                                          {"decode", "decode [7]", "", true},
                                                          {"a[b]?", "a[b]?", "", true},
                                                          {"a?", "ab", "", false}}));
  INFO(given << " and " << name);
  CHECK(RangeName::of_steps(given).matches({.subject = 1, .text = text}, {.names = {{1, name}}}) == matches);
}

TEST_CASE("named steps replace the sequence, and only a sleep between them can be idle") {
  const bool sleeps_inside = GENERATE(false, true);
  Script script;
  script.unit_names.step = "pair";
  for (int count = 0; count < 100; ++count) {
    const Nanos before = script.now;
    script.sleep(ms(5));
    const Nanos start = sleeps_inside ? before : script.now;
    for (int part = 0; part < 2; ++part) script.step(ms(1));
    add_range(script, "pair", start);
  }
  script.watch();
  const StepSummary steps = script.analyse().processes[0].steps.value();
  CHECK(steps.source == StepSource::Marker);
  CHECK(steps.count == 100);
  CHECK(in_ms(steps.mean()) == Approx(sleeps_inside ? 7 : 2).epsilon(0.05));
}

TEST_CASE("no named step is lost, however many the reorder window holds") {
  Script script;
  script.unit_names.step = "step";
  for (int count = 0; count < 100'000; ++count) {
    const Nanos start = script.now;
    script.step(us(2));
    add_range(script, "step", start);
  }
  CHECK(script.analyse().processes[0].steps.value().count == 100'000);
}

TEST_CASE("where requests are served one at a time, all the overlap is a wait") {
  Script script;
  for (int number = 0; number < 100; ++number) {
    // Every tenth comes while the one before is being served, and the 49th is long.
    const Nanos before = number == 49 ? ms(80) : ms(4);
    if (number % 10 != 9) script.await_request(ms(2));
    const Nanos start = number % 10 == 9 ? script.now - before : script.now;
    for (int token = 0; token < (number == 48 ? 100 : 5); ++token) script.step(ms(1));
    add_range(script, "request " + std::to_string(number), start, 7);
  }
  const RequestSummary requests = requests_in(script);
  CHECK(requests.slowest[0].label == "request 48");
  CHECK(requests.slowest[0].causes[0].cause == Cause::MoreWork);
  CHECK(requests.slowest[1].behind == "request 48");
  CHECK(requests.slowest[1].causes[0].cause == Cause::Queued);
  CHECK(in_ms(requests.slowest[1].causes[0].time) == Approx(80).epsilon(0.01));
}

TEST_CASE("requests that share steps each get the stall, and neither waits for the other") {
  Script script;
  std::vector<Nanos> starts;
  for (size_t step = 0; step < 300; ++step) {
    starts.push_back(script.now);
    script.launch("a", ms(1));
    script.sync();
    if (step == 150) script.sleep(ms(40));
    script.step(us(5));
    if (step >= 3) add_range(script, "request " + std::to_string(step), starts[step - 3]);
  }
  const RequestSummary requests = requests_in(script);
  for (const RequestSummary::Request& request : std::span(requests.slowest).first(4)) {
    CHECK(request.causes[0].cause == Cause::HostBlocked);
    CHECK(in_ms(request.causes[0].time) == Approx(40).epsilon(0.01));
    CHECK(request.behind.empty());
  }
  CHECK(in_ms(requests.slowest[4].interval.length()) < 5);
}

TEST_CASE("a long request is not queued behind those that came after it") {
  Script script;
  std::vector<Nanos> starts;
  // Each has ten steps, of which it shares one with the next. The 50th has forty.
  for (size_t step = 0; step < 900; ++step) {
    starts.push_back(script.now);
    script.step(ms(1));
    if (step % 9 == 0 && step > 0 && step != 459)
      add_range(script, "request " + std::to_string(step / 9), starts[step - 9]);
    if (step == 490) add_range(script, "request 0", starts[450]);
  }
  const RequestSummary::Request slowest = requests_in(script).slowest[0];
  CHECK(slowest.label == "request 0");
  CHECK(slowest.causes[0].cause == Cause::MoreWork);
}

TEST_CASE("a request that outlasts the fine history still has its budget") {
  Script script;
  const Nanos start = script.now;
  for (int count = 0; count < 200'000; ++count) script.step(us(80));
  add_range(script, "request", start);
  const RequestSummary::Request request = requests_in(script).slowest[0];
  CHECK(request.launches == 400'000);
  CHECK(request.budget[static_cast<size_t>(Category::Unknown)] < ms(1));
}

}  // namespace
}  // namespace coldtrace
