#include "tests/unit/catch.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

void launch(Script& script, Nanos time, std::vector<PointerArgument> pointers, uint32_t scalars = 0,
            uint32_t blocks = 1) {
  Call& call = script.launch("k", time);
  call.pointers = std::move(pointers);
  call.scalars = scalars;
  call.shape.grid[0] = blocks;
  script.sync();
}

TEST_CASE("only the pointer that changes is blamed, and the cost is measured") {
  const bool scalars_change = GENERATE(false, true);
  Script script;
  for (uint32_t round = 0; round < 20; ++round) {
    launch(script, ms(1), {{0, 0, 4}}, scalars_change ? 2 * round : 0);
    launch(script, ms(2.5), {{0, 0, 4}, {2, 8, 48}}, scalars_change ? 2 * round + 1 : 0);
  }
  const Report report = script.analyse();
  REQUIRE(report.findings.size() == 1);
  const auto& detail = std::get<Misaligned>(report.findings[0].detail);
  CHECK(report.findings[0].severity == Severity::Warning);
  CHECK(in_ms(report.findings[0].lost) == Approx(30));
  CHECK((detail.pointers == std::vector<PointerArgument>{{2, 8, 48}}));
  CHECK(detail.classes.at(0).alignment == 16);
  CHECK(detail.classes.at(0).slowdown == Approx(2.5));
}

TEST_CASE("no cost is invented where the work is not alike") {
  Script script;
  SECTION("another size argument") {
    for (int round = 0; round < 40; ++round)
      launch(script, ms(1 + round % 2), {{0, 0, static_cast<uint8_t>(round % 2 * 16)}}, round % 2);
  }
  SECTION("another grid") {
    for (int round = 0; round < 40; ++round)
      launch(script, ms(1 + round % 2), {{0, 0, static_cast<uint8_t>(round % 2 * 16)}}, 0, 1 + round % 2);
  }
  SECTION("one launch each") {
    launch(script, ms(1), {});
    launch(script, ms(3), {{0, 0, 16}});
  }
  SECTION("never aligned") {
    for (int round = 0; round < 40; ++round) launch(script, ms(3), {{0, 0, 16}});
  }
  const Report report = script.analyse();
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].severity == Severity::Info);
  CHECK(report.findings[0].lost == 0);
}

TEST_CASE("an offset that was measured to be harmless is not mentioned") {
  Script script;
  for (int round = 0; round < 20; ++round) {
    launch(script, ms(1), {});
    launch(script, ms(1.04), {{0, 0, 32}});
  }
  CHECK(script.analyse().findings.empty());
}

}  // namespace
}  // namespace coldtrace
