#include "collector/analysis/timeline/collective_record.h"

#include "collector/analysis/policy.h"
#include "collector/frameworks/collectives.h"
#include "common/hash.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxCommunicators = 256;
constexpr size_t kMaxCollectiveCalls = 4096;
constexpr size_t kMaxOpenCollectives = 65536;
constexpr size_t kMaxSampled = 256;
// A host can run this far ahead of a collective that hangs, before the driver's queue is full.
constexpr size_t kMaxLatest = 512;

}  // namespace

// Sampled by a hash of the number, so that all ranks keep the same ones and no place in a step is missed.
void CollectiveRecord::Log::add(const Collective& collective) {
  latest.push_back(collective);
  if (latest.size() <= kMaxLatest) return;
  const auto is_left_out = [this](const Collective& one) { return mix(one.sequence) % stride != 0; };
  if (!is_left_out(latest.front())) sample.push_back(latest.front());
  latest.pop_front();
  if (sample.size() <= kMaxSampled) return;
  stride *= 2;
  std::erase_if(sample, is_left_out);
}

void CollectiveRecord::observe(const Span& span, const Definitions& definitions) {
  if ((!span.is_collective() && span.kind != SpanKind::Communicator) ||
      (logs_.size() >= kMaxCommunicators && !logs_.contains(span.id)))
    return;
  Log& log = logs_[span.id];
  if (span.kind == SpanKind::Communicator) {
    if (span.value != 0) log.size_and_rank = span.value;
    return;
  }
  // Among calls that the agent numbers, those of a process with several ranks have none.
  if (span.sequence == 0 && (span.stack != 0 || span.kind == SpanKind::CollectiveBegin ||
                             is_pairwise(definitions.name(span.subject))))
    return;
  log.is_numbered = span.sequence != 0;
  const uint64_t sequence = log.is_numbered ? span.sequence : log.last_sequence + 1;
  const CallKey key(span.subject, span.value, span.stack);
  if (sequence <= log.last_sequence) return;
  log.last_sequence = sequence;
  if (log.calls.size() >= kMaxCollectiveCalls && !log.calls.contains(key)) {
    // Sizes that keep changing. The latest calls matter most.
    std::erase_if(open_, [&](const Entry& entry) { return entry.communicator == span.id; });
    launched_ = 0;
    log = {log.size_and_rank, log.is_numbered, sequence};
  }
  const uint32_t call = log.calls.try_emplace(key, log.calls.size()).first->second;
  open_.push_back({span.id, {sequence, span.start, {}, call, span.kind == SpanKind::CollectiveBegin}});
  if (open_.size() > kMaxOpenCollectives) close_before(open_.front().collective.called_at + 1);
}

// The calls of a group share one kernel.
void CollectiveRecord::note_kernel(const Call& launch, const DeviceOp* work) {
  for (; launched_ < open_.size() && open_[launched_].collective.called_at <= launch.end; ++launched_) {
    if (work != nullptr) open_[launched_].collective.on_device = {work->start, work->end};
  }
}

void CollectiveRecord::note_wait(const Call& wait) {
  if (launched_ == 0 || wait.duration() < policy::kMinHoldingCall) return;
  Interval& on_device = open_[launched_ - 1].collective.on_device;
  if (on_device.end == 0) on_device.end = wait.end;
}

void CollectiveRecord::close_before(Nanos time) {
  for (; !open_.empty() && open_.front().collective.called_at < time; open_.pop_front()) {
    logs_[open_.front().communicator].add(open_.front().collective);
    launched_ -= launched_ > 0 ? 1 : 0;
  }
}

Communicators CollectiveRecord::communicators(const Definitions& definitions) const {
  std::map<uint64_t, Log> logs = logs_;
  for (const Entry& entry : open_) logs[entry.communicator].add(entry.collective);
  Communicators all;
  for (auto& [hash, log] : logs) {
    CommunicatorLog& kept = all[hash] = {static_cast<uint32_t>(log.size_and_rank >> 32),
                                         static_cast<uint32_t>(log.size_and_rank), log.is_numbered};
    kept.collectives = std::move(log.sample);
    kept.collectives.insert(kept.collectives.end(), log.latest.begin(), log.latest.end());
    std::vector<const CallKey*> keys(log.calls.size());
    for (const auto& [key, index] : log.calls) keys[index] = &key;
    std::map<uint32_t, uint32_t> used;
    for (Collective& collective : kept.collectives) {
      const auto [entry, is_new] = used.try_emplace(collective.call, used.size());
      const auto& [name, bytes, stack] = *keys[collective.call];
      if (is_new) kept.calls.push_back({definitions.name(name), bytes, definitions.site(stack)});
      collective.call = entry->second;
    }
  }
  return all;
}

}  // namespace coldtrace
