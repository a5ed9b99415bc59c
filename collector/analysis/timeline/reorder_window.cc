#include "collector/analysis/timeline/reorder_window.h"

#include <algorithm>
#include <span>

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxHeldCalls = 300'000;
constexpr size_t kMaxLookAhead = 64;
constexpr size_t kMaxBlocksLate = 4;
constexpr Nanos kBacklog = 2 * policy::kReorderWindow;

// Moves the calls that belong before the last of `earlier`, but never all. False if there were none.
bool move_late_calls(std::vector<Call>& later, std::vector<Call>& earlier) {
  const auto late_end =
      std::ranges::lower_bound(later.begin(), later.end() - 1, earlier.back().end, {}, &Call::end);
  if (late_end == later.begin()) return false;
  const auto first =
      earlier.insert(earlier.end(), std::move_iterator(later.begin()), std::move_iterator(late_end));
  std::ranges::inplace_merge(earlier, first, {}, &Call::end);
  later.erase(later.begin(), late_end);
  return true;
}

}  // namespace

void ReorderWindow::add(std::vector<Call> calls, Nanos complete_until) {
  const bool is_after_pause = complete_until_ + kBacklog < complete_until;
  complete_until_ = std::max(complete_until_, complete_until);
  size_ += calls.size();
  if (!std::ranges::is_sorted(calls, {}, &Call::end)) std::ranges::stable_sort(calls, {}, &Call::end);
  // Of a backlog, only the latest calls need to wait.
  if (is_after_pause && !calls.empty() && calls.front().end + kBacklog < complete_until) {
    const Nanos until = complete_until - policy::kReorderWindow - 1;
    const auto first_recent = std::ranges::lower_bound(calls, until, {}, &Call::end);
    std::vector<Call> recent(std::make_move_iterator(first_recent), std::make_move_iterator(calls.end()));
    calls.erase(first_recent, calls.end());
    hold(std::exchange(calls, std::move(recent)), until);
  }
  hold(std::move(calls), complete_until);
}

void ReorderWindow::hold(std::vector<Call> calls, Nanos complete_until) {
  if (calls.empty()) return;
  held_.push_back({complete_until, std::move(calls)});
  // The rings are read one after another, so a thread's call can come a block after another's later one.
  for (size_t index = held_.size() - 1; index > 0 && held_.size() - index <= kMaxBlocksLate; --index) {
    if (!move_late_calls(held_[index].calls, held_[index - 1].calls)) break;
  }
}

bool ReorderWindow::release(bool at_end) {
  released_ = std::vector<Call>();
  next_ = 0;
  if (held_.empty() || (!at_end && size_ <= kMaxHeldCalls &&
                        held_.front().complete_until + policy::kReorderWindow >= complete_until_))
    return false;
  released_ = std::move(held_.front().calls);
  released_until_ = held_.front().complete_until;
  held_.pop_front();
  size_ -= released_.size();
  return true;
}

bool ReorderWindow::is_in_call(ThreadId thread, Nanos time) const {
  std::span<const Call> calls = std::span(released_).subspan(next_);
  for (size_t seen = 0, batch = 0; seen < kMaxLookAhead; ++seen, calls = calls.subspan(1)) {
    if (calls.empty() && batch == held_.size()) break;
    if (calls.empty()) calls = held_[batch++].calls;
    if (calls.front().thread == thread && !calls.front().has(Call::kNested))
      return calls.front().start < time;
  }
  return false;
}

}  // namespace coldtrace
