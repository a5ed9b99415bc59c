#include "tests/unit/catch.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

void read_back(Script& script, uint64_t bytes, Nanos host_work) {
  Call& copy = script.copy(us(100));
  copy.subject = script.name("cuMemcpyDtoHAsync");
  copy.bytes = bytes;
  script.sync();
  script.pass(host_work);
}

// Returns how long it took.
Nanos save(Script& script) {
  const Nanos start = script.now;
  for (int tensor = 0; tensor < 40; ++tensor)
    tensor % 2 == 0 ? read_back(script, 1 << 20, us(200.0 * tensor)) : read_back(script, 1024, us(20));
  return script.now - start;
}

bool has_read_back(const Report& report) {
  return std::ranges::any_of(report.findings, [](const Finding& finding) {
    const auto* spike = std::get_if<Spike>(&finding.detail);
    return spike != nullptr && spike->read_back;
  });
}

TEST_CASE("a checkpoint is one pause, with the write that follows it but not a sleep") {
  const Wait wait = GENERATE(Wait::Disk, Wait::Timer);
  Script script;
  script.light = GENERATE(false, true);
  Nanos saving = 0;
  for (int step = 1; step <= 650; ++step) {
    script.step(ms(1));
    if (step % 100 != 0) continue;
    saving += save(script);
    script.read(script.now + ms(1), script.now + ms(1),
                host_sample::StackSample{.wait = static_cast<int64_t>(wait)});
    script.be_absent(ms(30), host_sample::Blocked{});
  }
  script.watch();
  const std::vector<Finding> found = warnings(script.analyse());
  REQUIRE(!found.empty());
  const auto& spike = std::get<Spike>(found[0].detail);
  CHECK(found[0].count == 6);
  CHECK(spike.read_back.value().copies == 40);
  CHECK(spike.period.value().steps == 100);
  CHECK(found[0].leading_cause() == Cause::HostBusy);
  CHECK(in_ms(found[0].lost) == Approx(in_ms(saving) + (wait == Wait::Disk ? 6 * 30 : 0)).epsilon(0.01));
  // The sleep is a stall of its own, in the same step.
  CHECK(found.size() == (wait == Wait::Disk ? 1 : 2));
  CHECK(std::get<Spike>(found.back().detail).period.value().steps == 100);
}

TEST_CASE("waiting for queued work is no part of a checkpoint") {
  Script script;
  script.light = GENERATE(false, true);
  Nanos saving = 0;
  for (int step = 1; step <= 350; ++step) {
    script.step();
    if (step % 100 != 0) continue;
    script.launch("a", ms(200));
    saving += save(script) - ms(200);
  }
  script.watch();
  const Finding finding = warnings(script.analyse()).at(0);
  CHECK(std::get<Spike>(finding.detail).read_back);
  CHECK(in_ms(finding.lost) == Approx(in_ms(saving)).epsilon(0.01));
}

TEST_CASE("a last checkpoint holds nothing up") {
  Script script;
  for (int step = 0; step < 100; ++step) script.step();
  save(script);
  script.watch();
  CHECK(script.analyse().findings.empty());
}

TEST_CASE("a checkpoint in the background is no pause") {
  Script script;
  for (int step = 0; step < 2000; ++step) {
    script.thread = 1;
    script.step(ms(1));
    script.thread = 2;
    if (step % 500 == 100) script.launch("cast", us(5));
    if (step % 500 > 100 && step % 500 < 140) read_back(script, 1024 << step % 10 * 2, 0);
  }
  script.watch();
  CHECK_FALSE(has_read_back(script.analyse()));
}

TEST_CASE("copies in every step are no checkpoint, however long the run", "[long]") {
  Script script;
  for (int step = 0; step < 34000; ++step) {
    script.step();
    for (int output = 0; output < 16; ++output) read_back(script, 1 << 20, us(300));
  }
  script.watch();
  CHECK_FALSE(has_read_back(script.analyse()));
}

TEST_CASE("a phase that only copies keeps its spikes") {
  Script script;
  for (int step = 0; step < 100; ++step) script.step();
  for (int copy = 1; copy <= 2000; ++copy) read_back(script, 1 << 20, copy % 300 == 0 ? ms(13) : 0);
  script.step();
  script.watch();
  const Finding finding = only_warning(script);
  CHECK_FALSE(std::get<Spike>(finding.detail).read_back);
  CHECK(std::get<Spike>(finding.detail).period.value().steps == 300);
}

}  // namespace
}  // namespace coldtrace
