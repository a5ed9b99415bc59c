#include "collector/analysis/job/comparison.h"

#include "tests/unit/catch.h"

namespace coldtrace {
namespace {

Finding stall(Cause cause, double milliseconds, uint32_t line, bool after_warmup) {
  const auto time = static_cast<Nanos>(milliseconds * kMillisecond);
  return {.detail = FirstCall{},
          .severity = Severity::Warning,
          .api = "cudaLaunchKernel",
          .site = Site{"main", "app.cu", line},
          .lost = time,
          .after_warmup = after_warmup,
          .causes = {{cause, time}}};
}

std::vector<Change> changes(std::vector<Finding> before, std::vector<Finding> after) {
  const Report one{{{}}, std::move(before)};
  const Report other{{{}}, std::move(after)};
  std::vector<Change> found;
  for (const Comparison::Findings& pair : compare(one, other).findings) found.push_back(pair.change);
  return found;
}

TEST_CASE("a finding is followed through edits and noise") {
  using enum Change;
  const Finding load = stall(Cause::ModuleLoad, 20, 10, true);
  CHECK(changes({load}, {stall(Cause::FunctionLoad, 23, 14, true)}) == std::vector{Same});
  CHECK(changes({load}, {stall(Cause::ModuleLoad, 60, 10, true)}) == std::vector{Changed});
  CHECK(changes({load}, {stall(Cause::ModuleLoad, 20, 3, false)}) == std::vector{Moved});
  CHECK(changes({load}, {stall(Cause::HostCompile, 20, 30, true)}) == std::vector{Gone, New});
  CHECK(changes({load}, {stall(Cause::HostCompile, 20, 10, true)}) == std::vector{Changed});
  const Finding at_start = stall(Cause::ModuleLoad, 20, 3, false);
  CHECK(changes({load, at_start}, {at_start}) == std::vector{Gone, Same});
}

TEST_CASE("the user, the JIT cache, the loading mode and persistence are compared") {
  const Report before{{{.info = {.facts = {{"uid", "0"},
                                           {"jit-cache-state", "filled"},
                                           {"module-loading", "lazy"},
                                           {"persistence", "on"},
                                           {"host", "a"}}}}}};
  const Report after{{{.info = {.facts = {{"uid", "33"},
                                          {"jit-cache-state", "unwritable"},
                                          {"module-loading", "eager"},
                                          {"persistence", "off"},
                                          {"host", "a"}}}}}};
  std::vector<std::string> found;
  for (const auto& [what, was, is] : compare(before, after).surroundings)
    found.push_back((what + "=").append(is));
  CHECK(found == std::vector<std::string>{"jit-cache-state=unwritable", "module-loading=eager",
                                          "persistence=off", "uid=33"});
}

}  // namespace
}  // namespace coldtrace
