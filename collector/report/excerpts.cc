#include "collector/report/excerpts.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxExhibited = 32;
constexpr size_t kSlicesInAll = 48'000;
constexpr size_t kSlicesInOne = 6000;

// The step whose length is closest to the median; among equals, the nearest.
std::optional<Interval> normal_step(const ProcessSummary& process, Interval moment) {
  if (!process.steps || process.steps->series == nullptr) return std::nullopt;
  const Nanos typical = std::max<Nanos>(process.steps->p50, 1);
  const auto oddness = [&](const StepSeries::Bucket& bucket) {
    const Interval step = bucket.sample;
    const bool is_near_trouble = overlap({step.start - typical, step.end + typical}, moment) > 0;
    return std::tuple(is_near_trouble, std::abs(step.length() - typical) / (typical / 20 + 1),
                      bucket.longest > 2 * typical, std::abs(step.start - moment.start));
  };
  const auto best = std::ranges::min_element(*process.steps->series, {}, oddness);
  if (best == process.steps->series->end() || std::get<0>(oddness(*best))) return std::nullopt;
  return best->sample;
}

Excerpt around(Interval focus, Nanos margin) { return {focus, {focus.start - margin, focus.end + margin}}; }

double interest(const Slice& slice, Interval focus) {
  const auto distance_to = [&](Nanos edge) {
    return std::max({slice.start - edge, edge - slice.end, Nanos{0}});
  };
  const Nanos distance = std::min(distance_to(focus.start), distance_to(focus.end));
  return static_cast<double>(slice.end - slice.start + 10 * kMicrosecond) /
         static_cast<double>(distance + 10 * kMicrosecond);
}

}  // namespace

Excerpts::Excerpts(const Report& report) {
  for (const Finding& finding : report.findings) {
    if (pairs_.size() == kMaxExhibited) break;
    const ProcessSummary& process = report.processes[finding.process];
    const Interval moment = finding.moment();
    const Nanos step = process.steps ? process.steps->p50 : 0;
    const Nanos margin = std::max(
        {moment.length() / 5, std::min(2 * step, 4 * moment.length() + kMillisecond), 20 * kMicrosecond});
    Pair& pair = pairs_.emplace_back(Pair{process.id, around(moment, margin)});
    if (const std::optional<Interval> normal = normal_step(process, moment))
      pair.normal = around(*normal, normal->length() / 4);
  }
  room_ = std::min(kSlicesInOne, kSlicesInAll / (2 * pairs_.size() + 1));
}

void Excerpts::consume(const Batch& batch) {
  Interval extent{kLatestTime, 0};
  for_each_slice(batch, [&](const Slice& slice) {
    extent = {std::min(extent.start, slice.start), std::max(extent.end, slice.end)};
  });
  const auto fill = [&](Excerpt& excerpt) {
    if (extent.start > excerpt.window.end || extent.end < excerpt.window.start) return;
    for_each_slice(batch, [&](const Slice& slice) { offer(slice, excerpt); });
  };
  for (Pair& pair : pairs_) {
    if (pair.process != batch.process) continue;
    fill(pair.moment);
    if (pair.normal) fill(*pair.normal);
  }
}

// The slices are a heap with the dullest on top.
void Excerpts::offer(const Slice& slice, Excerpt& excerpt) const {
  if (slice.start > excerpt.window.end || slice.end < excerpt.window.start) return;
  const auto interest_of = [&](const Slice& one) { return interest(one, excerpt.focus); };
  excerpt.slices.push_back(slice);
  std::ranges::push_heap(excerpt.slices, std::greater(), interest_of);
  if (excerpt.slices.size() <= room_) return;
  std::ranges::pop_heap(excerpt.slices, std::greater(), interest_of);
  excerpt.slices.pop_back();
  ++excerpt.left_out;
}

}  // namespace coldtrace
