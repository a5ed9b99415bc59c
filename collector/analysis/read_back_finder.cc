#include "collector/analysis/read_back_finder.h"

#include "collector/analysis/frameworks.h"

namespace coldtrace {
namespace {

// Anything less is a program fetching its results.
constexpr uint64_t kFewestCopies = 16;
constexpr uint64_t kFewestBytes = 1U << 20;
constexpr Nanos kShortest = 5 * kMillisecond;

constexpr size_t kMostReadBacks = 4096;

}  // namespace

bool ReadBackFinder::reads_back(const Call& call) {
  if (call.kind != CallKind::Copy || call.result != 0) return false;
  const auto [entry, is_new] = is_from_device_.try_emplace(call.subject != 0 ? call.subject : call.api);
  if (is_new) {
    const std::string name = process_.definitions.name(entry->first);
    entry->second = name.find("DtoH") != std::string::npos || name.starts_with("clEnqueueRead");
  }
  return entry->second;
}

void ReadBackFinder::observe(const Link& link) {
  const Call& call = link.call;
  has_run_kernels_ = has_run_kernels_ || call.runs_kernels();
  const bool is_copy = has_run_kernels_ && reads_back(call);
  if (open_ && call.submits_work() && !is_copy) {
    if (open_->copies >= kFewestCopies) take_gap(link, Gap::AtAnEnd);
    return close();
  }
  if (open_ && !take_gap(link, Gap::Inside)) close();
  if (!open_ && is_copy) open(link);
  if (open_) take_call(link, is_copy);
}

void ReadBackFinder::open(const Link& link) {
  const bool is_busy_till_a_wait = process_.without_device_times && queue_.outstanding > 0;
  idle_from_ = is_busy_till_a_wait ? kLatestTime : process_.work_ends_at;
  ledger_ = {};
  placed_size_ = 0;
  launches_before_ = process_.launches;
  open_.emplace().stall = {.place = place_of(link.call), .thread = link.call.thread};
  open_->stall.interval.start = take_gap(link, Gap::AtAnEnd) ? link.gap.start : link.gap.end;
}

bool ReadBackFinder::take_gap(const Link& link, Gap gap) {
  const Interval idle{std::clamp(idle_from_, link.gap.start, link.gap.end), link.gap.end};
  const Nanos tracer = time_in(link.spans, SpanKind::Tracer, idle);
  Nanos left = idle.length() - tracer;
  ThreadTime time{.running = left};
  if (left >= kMillisecond) {
    time = process_.host.time_of(link.call.thread, idle);
    const Wait wait = process_.host.wait_in(link.call.thread, idle);
    const Nanos writing = wait == Wait::Disk || wait == Wait::Output ? time.blocked : 0;
    // Such as sleeping till the next request, or starting the next epoch's data loader.
    const bool waited_for_more = 10 * (time.blocked - writing) >= left;
    if (waited_for_more && (gap == Gap::AtAnEnd || wait == Wait::Timer || wait == Wait::Input)) return false;
    if (gap == Gap::AtAnEnd && 2 * (time.running + time.preempted + time.stolen + writing) < left)
      return false;
    if (writing > 0) open_->stall.blame = std::make_shared<const Blame>(Blame{.clues = {.wait = wait}});
  }
  ledger_.book(Cause::Tracer, tracer, true);
  for (const auto& [cause, spent] :
       {std::pair(Cause::Preempted, time.preempted), std::pair(Cause::HostBlocked, time.blocked),
        std::pair(Cause::HostBusy, time.running), std::pair(Cause::Unknown, left)}) {
    ledger_.book(cause, std::min(spent, left), time.is_exact && cause != Cause::Unknown);
    left -= std::min(spent, left);
  }
  open_->stall.interval.end = link.gap.end;
  return true;
}

void ReadBackFinder::take_call(const Link& link, bool is_copy) {
  const Call& call = link.call;
  const Interval idle{std::clamp(idle_from_, call.start, call.end), call.end};
  const Nanos tracer = time_in(link.spans, SpanKind::Tracer, idle);
  const Cause cause = call.kind == CallKind::Alloc ? Cause::Allocation
                      : link.is_pageable           ? Cause::PageableCopy
                                                   : Cause::SlowCall;
  ledger_.book(Cause::Tracer, tracer, true);
  ledger_.book(cause, idle.length() - tracer, true);
  open_->stall.interval.end = call.end;
  if (call.completes_wait()) idle_from_ = std::min(idle_from_, call.end);
  if (!is_copy) return;

  ++open_->copies;
  open_->bytes += call.bytes;
  open_->size_changes += std::exchange(last_size_, call.bytes) != call.bytes ? 1 : 0;
  // The first copies may be the step's own, which fetch its loss.
  if (call.bytes > placed_size_ && has_place(link.site)) {
    placed_size_ = call.bytes;
    open_->stall.place = place_of(call);
  }
}

void ReadBackFinder::close() {
  // If other threads went on launching, it was in the background.
  if (open_->copies >= kFewestCopies && open_->bytes >= kFewestBytes && ledger_.total() >= kShortest &&
      process_.launches == launches_before_) {
    Stall& stall = open_->stall;
    stall.time = ledger_.total();
    stall.tracer = ledger_.of(Cause::Tracer);
    stall.tracer_measured = true;
    ledger_.strike(Cause::Tracer);
    stall.excess = ledger_.total();
    stall.causes = ledger_.shares();
    ++process_.read_backs.count;
    auto& latest = process_.read_backs.latest;
    unnumbered_.push_back(latest.emplace_back(std::make_shared<ReadBack>(std::move(*open_))));
    if (latest.size() > kMostReadBacks) latest.pop_front();
    if (unnumbered_.size() > kMostReadBacks) unnumbered_.pop_front();
  }
  open_.reset();
}

void ReadBackFinder::on_step(const Step& step, uint64_t index) {
  for (; !unnumbered_.empty() && unnumbered_.front()->stall.interval.end < step.interval.end;
       unnumbered_.pop_front()) {
    if (index > 0) unnumbered_.front()->stall.step_index = index - 1;
  }
}

void ReadBackFinder::finish() {
  if (!open_) return;
  open_->is_last = true;
  close();
}

}  // namespace coldtrace
