#include "collector/analysis/budget/levels.h"

#include <bit>

#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxLevels = 2048;

Nanos median_of(std::span<const Unit* const> steps, auto value_of) {
  std::vector<Nanos> values;
  values.reserve(steps.size());
  for (const Unit* step : steps) values.push_back(static_cast<Nanos>(value_of(*step)));
  return lower_median(std::move(values));
}

// Workers that fall behind make short and long steps in turn, and the median can jump between the two. Their
// pace is the mean.
Nanos typical_time_of(std::span<const Unit* const> steps) {
  Nanos usual = 0;
  Nanos input = 0;
  for (const Unit* step : steps) {
    usual += step->time();
    for (const Segment& segment : step->segments) {
      usual -= segment.excess();
      input += segment.pause == Pause::Input ? segment.time() - segment.excess() : 0;
    }
  }
  if (input > 0 && policy::is_most(input, usual)) return usual / std::ssize(steps);
  return median_of(steps, [](const Unit& step) { return step.time(); });
}

std::optional<Key> most_common(std::span<const Unit* const> steps, Key SubmittedWork::*digest) {
  const auto of = [digest](const Unit& step) { return step.work.*digest; };
  const auto middle = static_cast<Key>(median_of(steps, of));
  return policy::is_most(std::ranges::count_if(steps, [&](const Unit* step) { return of(*step) == middle; }),
                         steps.size())
             ? std::optional(middle)
             : std::nullopt;
}

std::bitset<kCauses> common_causes(std::span<const Unit* const> steps) {
  std::array<size_t, kCauses> counts{};
  std::bitset<kCauses> common;
  for (const Unit* step : steps) {
    std::bitset<kCauses> seen;
    for (const Segment& segment : step->segments) {
      for (const Segment::Share& share : segment.shares) {
        const auto cause = static_cast<size_t>(share.cause);
        if (!seen[cause] && policy::is_most(++counts[cause], steps.size())) common.set(cause);
        seen.set(cause);
      }
    }
  }
  return common;
}

// Where the steps part best into those like `before` and those like `after`.
size_t change_point(std::span<const Unit* const> steps, Nanos before, Nanos after) {
  size_t best = 0;
  int64_t balance = 0;
  int64_t highest = 0;
  for (size_t index = 0; index < steps.size(); ++index) {
    const Nanos time = steps[index]->time();
    balance += std::abs(time - before) <= std::abs(time - after) ? 1 : -1;
    if (balance > highest) best = index + 1;
    highest = std::max(highest, balance);
  }
  return best;
}

}  // namespace

void Level::add(const Unit& unit) {
  interval = {steps++ == 0 ? unit.interval.start : interval.start, unit.interval.end};
  if (place.stack == 0) place = unit.place;
  is_untimed = unit.has(Operation::kUntimed);
  if (is_spike(unit.time(), median)) {
    time += median;
    run += std::min(unit.work.run, median);
    return;
  }
  worst = std::max(worst, unit.time());
  time += unit.time();
  run += unit.work.run;
  delay += unit.work.delay;
  for (const Segment& segment : unit.segments) {
    for (const Segment::Share& share : segment.shares) {
      if (!segment.on_device && common_causes[static_cast<size_t>(share.cause)])
        host.add(share.cause, share.time, share.measured);
    }
  }
}

void Level::add(const Level& later) {
  interval.end = later.interval.end;
  steps += later.steps;
  worst = std::max(worst, later.worst);
  time += later.time;
  run += later.run;
  delay += later.delay;
  host.add(later.host);
}

void Levels::add(std::span<const Unit* const> steps) {
  size_t next = 0;  // Steps are added one group late, since a change may turn out to lie among them.
  const auto add_until = [&](size_t end) {
    for (; next < end; ++next) levels_.back().add(*steps[next]);
  };
  for (size_t start = 0; start + policy::kShiftSteps <= steps.size(); start += policy::kShiftSteps) {
    const auto group = steps.subspan(start, policy::kShiftSteps);
    // Steps that begin to copy far more data do other work, though their kernels are the same.
    const Nanos copied = median_of(group, [](const Unit& step) {
      return static_cast<Nanos>(std::bit_width((step.uploaded + step.read_back.bytes) / policy::kLargeCopy));
    });
    const Level level{.median = typical_time_of(group),
                      .shapes = make_key(most_common(group, &SubmittedWork::shapes).value_or(0), copied),
                      .with_scalars = most_common(group, &SubmittedWork::with_scalars),
                      .common_causes = common_causes(group)};
    if (levels_.empty()) levels_.push_back(level);
    const Level& last = levels_.back();
    if (level.shapes == last.shapes &&
        2 * std::abs(level.median - last.median) <= scaled(last.median, policy::kAlike)) {
      add_until(start);
      continue;
    }
    add_until(next +
              change_point(steps.subspan(next, start + group.size() - next), last.median, level.median));
    if (levels_.back().steps == 0) levels_.pop_back();
    if (levels_.size() >= kMaxLevels) make_room();
    levels_.push_back(level);
  }
  if (!levels_.empty()) add_until(steps.size());
}

void Levels::forget_before(Nanos time) {
  if (levels_.empty()) return;
  levels_.erase(levels_.begin(), std::find_if(levels_.begin(), levels_.end() - 1, [time](const Level& level) {
                  return level.interval.end >= time;
                }));
}

// Joins the shorter levels to those before them. Their sums are kept.
void Levels::make_room() {
  std::vector<Nanos> lengths;
  lengths.reserve(levels_.size());
  for (const Level& level : levels_) lengths.push_back(level.interval.length());
  const Nanos median = lower_median(std::move(lengths));
  std::vector<Level> kept;
  for (const Level& level : levels_)
    !kept.empty() && level.interval.length() <= median ? kept.back().add(level) : kept.push_back(level);
  levels_ = std::move(kept);
}

}  // namespace coldtrace
