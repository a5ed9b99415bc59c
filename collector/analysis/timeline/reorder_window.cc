#include "collector/analysis/timeline/reorder_window.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxHeldCalls = 300'000;

}  // namespace

void ReorderWindow::add(std::vector<Call> calls, Nanos complete_until) {
  complete_until_ = std::max(complete_until_, complete_until);
  size_ += calls.size();
  if (!calls.empty()) held_.push_back({complete_until, std::move(calls)});
}

std::optional<std::vector<Call>> ReorderWindow::release(bool at_end) {
  if (held_.empty() || (!at_end && size_ <= kMaxHeldCalls &&
                        held_.front().complete_until + policy::kReorderWindow >= complete_until_))
    return std::nullopt;
  std::vector<Call> calls = std::move(held_.front().calls);
  released_until_ = held_.front().complete_until;
  held_.pop_front();
  size_ -= calls.size();
  if (!std::ranges::is_sorted(calls, {}, &Call::end)) std::ranges::stable_sort(calls, {}, &Call::end);
  return calls;
}

}  // namespace coldtrace
