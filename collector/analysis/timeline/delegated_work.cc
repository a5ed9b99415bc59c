#include "collector/analysis/timeline/delegated_work.h"

#include "collector/frameworks/stack_role.h"

namespace coldtrace {

void DelegatedWork::observe(const Span& span) {
  constexpr size_t kMaxThreads = 64;
  if (!span.has_stack()) return;
  close(span.thread, span.end);
  if (span.subject != 0 && latest_.size() < kMaxThreads)
    latest_[span.thread] = {{span.start, span.end}, span.subject, {span.start, span.end}};
}

void DelegatedWork::close(ThreadId thread, Nanos time) {
  constexpr size_t kMaxUnread = 4096;
  const auto found = latest_.find(thread);
  if (found == latest_.end() || time < found->second.interval.end) return;
  if (unread_.size() < kMaxUnread) unread_.emplace_back(found->second).interval.end = time;
  latest_.erase(found);
}

void DelegatedWork::read_until(Nanos until) {
  constexpr size_t kMaxPasses = 4096;
  const auto read = [this](const Sample& sample) {
    const StackRole role = role_of(definitions_.find_site(sample.stack));
    if (role.compiles_on_workers) {
      seen_compiling_.add({sample.seen});
      compiling_.add({sample.interval});
    }
    if (role.awaits_backward_pass) backward_passes_.push_back(sample);
    if (backward_passes_.size() > kMaxPasses) backward_passes_.pop_front();
  };
  std::erase_if(unread_, [&](const Sample& sample) {
    if (sample.interval.start < until) read(sample);
    return sample.interval.start < until;
  });
  for (auto& [thread, sample] : latest_) {
    if (sample.interval.start < until)
      read({{std::exchange(sample.interval.start, until), until}, sample.stack, sample.seen});
  }
}

// A hole in which the program has launched again lies between two compilations.
bool DelegatedWork::was_compiling(Nanos time) const {
  return compiling_.holds(time) &&
         (time < own_launch_at_ || seen_compiling_.covered({own_launch_at_, time + 1}) > 0);
}

StackId DelegatedWork::backward_pass_at(Nanos time) const {
  const auto found = std::find_if(backward_passes_.rbegin(), backward_passes_.rend(), [&](const Sample& one) {
    return one.interval.start <= time && time < one.interval.end;
  });
  return found != backward_passes_.rend() ? found->stack : 0;
}

}  // namespace coldtrace
