#include "collector/view/wait_causes.h"

#include <unordered_map>

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

// How many candidates are tried for one wait.
constexpr int kMaxLookBack = 256;

class CauseSearch {
 public:
  explicit CauseSearch(const SlicePool::Kept& kept) : kept_(kept), slices_(kept.slices) {
    for (size_t index = 0; index < slices_.size(); ++index) {
      const TimelineSlice& slice = slices_[index];
      if (slice.layer == Layer::Stream) work_.push_back(index);
      if (slice.layer != Layer::Call) continue;
      if (slice.correlation != 0) submitters_.emplace(slice.correlation, index);
      if (slice.call_kind >= CallKind::Launch && slice.call_kind <= CallKind::Fill)
        submissions_.push_back(index);
      if (slice.call_kind == CallKind::EventRecord && slice.event != 0)
        records_[slice.event].push_back(index);
    }
    sort_by_end(work_);
    sort_by_end(submissions_);
    for (auto& [event, records] : records_) sort_by_end(records);
  }

  std::optional<size_t> cause_of(const TimelineSlice& slice) const {
    if (slice.layer == Layer::Stream) return submitter_of(slice);
    if (slice.layer != Layer::Call) return std::nullopt;
    if (slice.call_kind == CallKind::StreamWait) return record_for(slice);
    return slice.call_kind == CallKind::Sync || slice.call_kind == CallKind::Poll ? awaited_by(slice)
                                                                                  : std::nullopt;
  }

 private:
  void sort_by_end(std::vector<size_t>& indices) const {
    std::ranges::sort(indices, {}, [this](size_t index) { return slices_[index].end; });
  }

  std::optional<size_t> latest_of(const std::vector<size_t>& indices, Interval ending, auto fits) const {
    auto next = std::ranges::upper_bound(indices, ending.end, {},
                                         [this](size_t index) { return slices_[index].end; });
    for (int tries = 0; tries < kMaxLookBack && next != indices.begin(); ++tries) {
      const size_t index = *--next;
      if (slices_[index].end < ending.start) break;
      if (fits(slices_[index])) return index;
    }
    return std::nullopt;
  }

  std::optional<size_t> submitter_of(const TimelineSlice& work) const {
    const auto found = submitters_.find(work.correlation);
    return found != submitters_.end() ? std::optional(found->second) : std::nullopt;
  }

  // Where slices were left out, the last record that was kept may be an earlier one.
  std::optional<size_t> record_for(const TimelineSlice& wait) const {
    const auto records = records_.find(wait.event);
    if (records == records_.end() || !kept_.is_complete_at(wait.start)) return std::nullopt;
    return latest_of(records->second, {0, wait.start}, [](const TimelineSlice& /*record*/) { return true; });
  }

  std::optional<size_t> awaited_by(const TimelineSlice& wait) const {
    const std::optional<size_t> record = record_for(wait);
    const TimelineSlice& limit = record ? slices_[*record] : wait;
    const auto covers = [&](const TimelineSlice& call) {
      return call.start <= limit.start && (limit.stream == 0 || call.stream == limit.stream);
    };
    const bool is_complete = kept_.is_complete_at(wait.start);
    if (work_.empty()) return is_complete ? latest_of(submissions_, {0, limit.start}, covers) : std::nullopt;
    const Nanos earliest = is_complete ? wait.start : std::max(wait.start, wait.end - policy::kBackToBack);
    // The device's clock is tied to the host's only to within microseconds.
    return latest_of(work_, {earliest, wait.end + policy::kWakeLatency}, [&](const TimelineSlice& work) {
      const std::optional<size_t> submitter = submitter_of(work);
      return !submitter || covers(slices_[*submitter]);
    });
  }

  const SlicePool::Kept& kept_;
  const std::vector<TimelineSlice>& slices_;
  std::vector<size_t> work_;  // by their end, as are the other lists
  std::vector<size_t> submissions_;
  std::unordered_map<uint32_t, std::vector<size_t>> records_;
  std::unordered_map<uint32_t, size_t> submitters_;
};

}  // namespace

std::vector<std::optional<size_t>> causes_of(const SlicePool::Kept& kept) {
  const CauseSearch search(kept);
  std::vector<std::optional<size_t>> causes;
  causes.reserve(kept.slices.size());
  for (const TimelineSlice& slice : kept.slices) causes.push_back(search.cause_of(slice));
  return causes;
}

}  // namespace coldtrace
