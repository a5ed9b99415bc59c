#include "collector/analysis/timeline/reorder_window.h"

#include <algorithm>
#include <span>

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxHeldCalls = 300'000;
constexpr size_t kMaxLookAhead = 64;

}  // namespace

void ReorderWindow::add(std::vector<Call> calls, Nanos complete_until) {
  complete_until_ = std::max(complete_until_, complete_until);
  size_ += calls.size();
  if (!std::ranges::is_sorted(calls, {}, &Call::end)) std::ranges::stable_sort(calls, {}, &Call::end);
  if (!calls.empty()) held_.push_back({complete_until, std::move(calls)});
}

bool ReorderWindow::release(bool at_end) {
  if (held_.empty() || (!at_end && size_ <= kMaxHeldCalls &&
                        held_.front().complete_until + policy::kReorderWindow >= complete_until_))
    return false;
  released_ = std::move(held_.front().calls);
  next_ = 0;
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
