#include "collector/serve/memory_budget.h"

#include <sys/mman.h>

#include <catch2/catch.hpp>

#include "collector/analysis/timeline/reorder_window.h"

namespace coldtrace {
namespace {

// Stands for /proc/self/statm.
class Usage {
 public:
  std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }
  void set(int own_pages, int shared_pages) const {
    const std::string text = "9999999 " + std::to_string(own_pages + shared_pages) + " " +
                             std::to_string(shared_pages) + " 0 0 0 0\n";
    REQUIRE(ftruncate(file_.get(), 0) == 0);
    REQUIRE(pwrite(file_.get(), text.data(), text.size(), 0) == std::ssize(text));
  }

 private:
  Descriptor file_{memfd_create("usage", 0)};
};

const uint64_t kThousandPages = 1000 * static_cast<uint64_t>(getpagesize());

TEST_CASE("the programs' rings do not count against the memory budget") {
  const Usage usage;
  MemoryBudget budget(kThousandPages, usage.path());
  usage.set(1000, 50000);
  CHECK_FALSE(budget.is_exceeded(kSecond));
  CHECK_FALSE(budget.must_shrink(1'000'000, kSecond));
  usage.set(1001, 0);
  CHECK(budget.is_exceeded(kSecond));
}

TEST_CASE("past the memory budget the busiest analyses shrink, and then the next if that was not enough") {
  const Usage usage;
  MemoryBudget budget(kThousandPages, usage.path());
  usage.set(2000, 0);
  CHECK(budget.must_shrink(1'000'000, 10 * kSecond));
  CHECK(budget.must_shrink(600'000, 10 * kSecond));
  CHECK_FALSE(budget.must_shrink(50'000, 10 * kSecond));
  CHECK_FALSE(budget.must_shrink(50'000, 12 * kSecond));
  CHECK(budget.must_shrink(50'000, 14 * kSecond));
  CHECK_FALSE(budget.must_shrink(100, 20 * kSecond));
  CHECK_FALSE(budget.must_shrink(100, 30 * kSecond));
}

TEST_CASE("of a backlog, the reorder window holds only the latest calls") {
  ReorderWindow window;
  std::vector<Call> calls(600);
  for (size_t index = 0; index < calls.size(); ++index)
    calls[index].end = static_cast<Nanos>(index) * 100 * kMillisecond;
  window.add(calls, 60 * kSecond);
  std::vector<Call> released;
  const auto release = [&](bool at_end) {
    while (window.release(at_end)) {
      while (const Call* call = window.next()) released.push_back(*call);
    }
  };
  release(false);
  CHECK(window.size() == 20);
  CHECK(released.back().end < window.released_until());
  release(true);
  CHECK(released == calls);
}

}  // namespace
}  // namespace coldtrace
