#include "collector/serve/novelty_watch.h"

#include <cmath>

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxRemembered = 8192;

}  // namespace

bool NoveltyWatch::is_new(const Call& call, Nanos length, bool is_gap) {
  if (length < policy::kNoticeable) return false;
  if (seen_.size() >= kMaxRemembered) seen_.clear();
  const auto size = static_cast<int>(2 * std::log2(static_cast<double>(length)));
  return seen_.insert(make_key(call.api, call.subject, is_gap, size)).second;
}

Nanos NoveltyWatch::latest_in(const Batch& batch) {
  if (last_ends_.size() >= kMaxRemembered) last_ends_.clear();
  Nanos latest = 0;
  ThreadId thread = 0;
  Nanos* last_end = nullptr;
  for (const Call& call : batch.calls) {
    if (last_end == nullptr || call.thread != thread) {
      thread = call.thread;
      last_end = &last_ends_.try_emplace(thread, call.start).first->second;
    }
    const bool has_new_gap = is_new(call, call.start - std::exchange(*last_end, call.end), true);
    if (is_new(call, call.duration(), false) || has_new_gap || call.has(Call::kFirst))
      latest = std::max(latest, call.end);
  }
  return latest;
}

}  // namespace coldtrace
