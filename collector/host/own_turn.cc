#include "collector/host/own_turn.h"

#include <sched.h>

#include <algorithm>
#include <mutex>

#include "collector/host/system.h"

namespace coldtrace {
namespace {

struct PastTurn {
  int cpu = 0;
  Nanos start = 0;
  Nanos end = 0;
};

std::mutex past_turns_mutex;
std::array<PastTurn, 1024> past_turns;
size_t past_turn_count = 0;
std::array<int, 16> tasks_with_turns;
size_t task_count = 0;

}  // namespace

OwnTurn::OwnTurn() : processor_time_(own_processor_time()) {
  const PastTurn turn{sched_getcpu(), monotonic_now(), kLatestTime};
  thread_local bool is_listed = false;
  const std::lock_guard lock(past_turns_mutex);
  if (!std::exchange(is_listed, true)) tasks_with_turns[task_count++ % tasks_with_turns.size()] = gettid();
  number_ = past_turn_count++;
  past_turns[number_ % past_turns.size()] = turn;
}

OwnTurn::~OwnTurn() {
  const Nanos ran = own_processor_time() - processor_time_;
  const std::lock_guard lock(past_turns_mutex);
  PastTurn& turn = past_turns[number_ % past_turns.size()];
  // Sharing a CPU, it takes twice as long.
  if (past_turn_count - number_ <= past_turns.size())
    turn.end = std::min(turn.start + 2 * ran, monotonic_now());
}

bool OwnTurn::has_turns(int task) {
  const std::lock_guard lock(past_turns_mutex);
  return std::ranges::count(tasks_with_turns, task) > 0;
}

bool OwnTurn::explains(int cpu, Nanos start, Nanos end, Nanos time) {
  const std::lock_guard lock(past_turns_mutex);
  Nanos ours = 0;
  for (const PastTurn& turn : past_turns) {
    if (turn.cpu == cpu) ours += std::max<Nanos>(std::min(turn.end, end) - std::max(turn.start, start), 0);
  }
  return 4 * ours > 3 * time;
}

}  // namespace coldtrace
