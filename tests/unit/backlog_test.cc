#include "collector/host/backlog.h"

#include <latch>
#include <vector>

#include "tests/unit/catch.h"

namespace coldtrace {
namespace {

TEST_CASE("real threads: a job that blocks holds up no caller, and the rest follow in order") {
  std::latch begun(1), released(1);
  std::vector<int> done;
  Backlog backlog(10);
  backlog.add(9, [&] {
    begun.count_down();
    released.wait();
    done.push_back(0);
  });
  begun.wait();
  CHECK(backlog.wait_for_room({}));
  for (int job = 1; job <= 3; ++job) {
    backlog.add(1, [&done, job] { done.push_back(job); });
    CHECK_FALSE(backlog.wait_for_room(std::chrono::milliseconds(1)));
  }
  CHECK(done.empty());

  released.count_down();
  CHECK(backlog.wait_for_room(std::chrono::minutes(1)));
  backlog.finish();
  CHECK(done == std::vector{0, 1, 2, 3});
}

TEST_CASE("real threads: a job that throws ends the work, and leaves room") {
  bool went_on = false;
  Backlog backlog(1);
  backlog.add(1, [] { throw std::length_error("too long"); });
  backlog.add(1, [&] { went_on = true; });
  CHECK_THROWS_AS(backlog.finish(), std::length_error);
  CHECK(backlog.wait_for_room({}));
  CHECK_FALSE(went_on);
}

}  // namespace
}  // namespace coldtrace
