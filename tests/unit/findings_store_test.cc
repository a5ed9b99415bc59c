#include "collector/serve/finding_watch.h"
#include "tests/unit/script.h"

namespace coldtrace {
namespace {

TEST_CASE("the findings of short jobs never silence a service's recurring spike") {
  Script script;
  for (int step = 1; step <= 2000; ++step) {
    script.step();
    if (step % 200 == 0) script.sleep(ms(30));
  }
  script.watch();
  const ProcessSummary process = script.analyse().processes.at(0);
  Finding spike = only_warning(script);
  FindingsStore store([](std::string_view /*line*/) {});
  FindingWatch service(store, "service", {});
  const uint64_t id = service.take_in(process, {spike}).ids.at(0);
  const auto run_jobs = [&](int count) {
    for (int job = 0; job < count; ++job) FindingWatch(store, "job", {}).take_in(process, {spike});
  };

  run_jobs(600);
  ++spike.count;
  CHECK(service.take_in(process, {spike}).ids.empty());
  run_jobs(600);
  CHECK(store.oldest_first().front().id == id);

  run_jobs(600);
  ++spike.count;
  CHECK(service.take_in(process, {spike}).ids.size() == 1);
}

TEST_CASE("a trouble that is logged again has one card on the live page, and its old link leads there") {
  Script script;
  for (int step = 1; step <= 2000; ++step) {
    script.step();
    if (step % 200 == 0) script.sleep(ms(30));
  }
  script.watch();
  const ProcessSummary process = script.analyse().processes.at(0);
  Finding spike = only_warning(script);
  FindingsStore store([](std::string_view /*line*/) {});
  FindingWatch service(store, "service", {});
  service.take_in(process, {spike});
  spike.worst *= 100;
  REQUIRE(service.take_in(process, {spike}).ids == std::vector<uint64_t>{2});
  const std::string page = store.view_data();
  CHECK(page.find(R"("earlier_ids":[1])") != std::string::npos);
  CHECK(page.find("earlier_ids") == page.rfind("earlier_ids"));
}

}  // namespace
}  // namespace coldtrace
