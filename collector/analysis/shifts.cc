#include "collector/analysis/shifts.h"

namespace coldtrace {
namespace {

constexpr int kConvincing = 32;  // steps
constexpr Nanos kLasting = 250 * kMillisecond;
constexpr size_t kMostSeries = 256;
constexpr size_t kMostShifts = 4096;

bool is_slower(Nanos time, Nanos level) { return time > level + level / 2 + 5 * kMicrosecond; }

}  // namespace

void ShiftFinder::observe(const Step& step, Nanos time) {
  if (series_.size() >= kMostSeries && !series_.contains(step.key)) {
    std::erase_if(series_, [](const auto& entry) { return entry.second.level == 0; });
    if (series_.size() >= kMostSeries) return;
  }
  Series& series = series_[step.key];
  if (series.place.stack == 0 || step.place.stack != 0) series.place = step.place;
  if (series.score > 0 || (series.level != 0 && is_slower(time, series.level)))
    follow_rise(series, step, time);
  if (series.best_score >= kConvincing / 4) return;

  // Steps of a brief rise count too, or the level would sink among steps of random size.
  series.times.add(time);
  if (series.times.count() % kConvincing == 0) {
    series.level = std::max<Nanos>(series.times.settled().value_or(Norm{}).median, 1);
    series.levels.add(series.level);
  }
  if (series.score > 0) return;
  series.steady_scalars =
      step.load.with_scalars == series.usual.with_scalars ? series.steady_scalars / 2 + 4 : 0;
  const auto follow = [](Nanos usual, Nanos now) { return usual + (now - usual) / 4; };
  series.usual = {step.load.shapes, step.load.with_scalars, follow(series.usual.run, step.load.run),
                  follow(series.usual.delay, step.load.delay),
                  follow(series.usual.preempted, step.load.preempted)};
}

void ShiftFinder::follow_rise(Series& series, const Step& step, Nanos time) {
  Shift& rise = series.rise;
  if (series.score == 0)
    rise = {.interval = step.interval, .before = series.level, .usual = series.usual, .style = step.style};
  rise.interval.end = step.interval.end;
  ++rise.steps;
  rise.with_same_shapes += step.load.shapes == rise.usual.shapes ? 1 : 0;
  rise.with_other_scalars +=
      series.steady_scalars > 4 && step.load.with_scalars != rise.usual.with_scalars ? 1 : 0;
  rise.worst = std::max(rise.worst, time);
  rise.time = std::min(rise.time + time, kLatestTime);
  rise.load.add(step.load);

  // Once it has begun, it takes a clear recovery to end it.
  const bool slow = is_slower(series.best_score >= kConvincing ? time + time / 5 : time, rise.before);
  series.score = std::min(series.score + (slow ? 1 : -1), 2 * kConvincing);
  if (slow && series.score >= series.best_score) {
    series.best_score = series.score;
    series.at_best = rise;
    if (series.score >= kConvincing / 4) series.risen.add(time);
  }
  // A second rise on top of the first is a shift of its own, with its own cause.
  const bool rose_again = series.best_score >= kConvincing && rise.steps % kConvincing == 0 &&
                          series.risen.settled().value_or(Norm{}).median > 3 * series.risen.early().median &&
                          rise.interval.length() >= kLasting;
  if (series.score == 0 || rose_again) {
    const Nanos level = rose_again ? series.risen.early().median : rise.before;
    close(series, false);
    series.level = level;
  }
}

void ShiftFinder::close(Series& series, bool at_end) {
  Shift& shift = series.at_best;
  if (series.best_score >= kConvincing && shift.interval.length() >= kLasting &&
      shifts_.size() < kMostShifts) {
    // Whatever brings a shift on may have slowed the last steps before it a little.
    const Nanos longer = series.levels.settled().value_or(Norm{}).median;
    if (longer != 0 && !is_slower(shift.before, longer)) shift.before = std::min(shift.before, longer);
    shift.after = series.risen.early().median;
    shift.lasted_to_end = at_end;
    shift.place = series.place;
    shifts_.push_back(shift);
  }
  if (series.risen.count() > 0) series.risen = {};
  series.score = series.best_score = 0;
}

std::vector<Shift> ShiftFinder::finish() {
  for (auto& [key, series] : series_) close(series, true);
  // Steps of several kinds, or threads, all show the same shift.
  std::ranges::sort(shifts_, {},
                    [](const Shift& shift) { return std::pair(shift.interval.start, shift.time); });
  std::vector<Shift> kept;
  for (const Shift& shift : shifts_) {
    if (kept.empty() || shift.interval.start >= kept.back().interval.end) {
      kept.push_back(shift);
    } else if (shift.lost() > kept.back().lost()) {
      kept.back() = shift;
    }
  }
  return kept;
}

}  // namespace coldtrace
