// Whether one run is faster than another, beyond the noise.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

enum class Trend : uint8_t { Faster, Slower, Same, Unclear };

struct Verdict {
  enum class Measure : uint8_t { Mean, Tail, Throughput, Startup, Median };
  enum class Obstacle : uint8_t {
    None,
    NoCalls,
    OtherProgram,
    OtherUnits,
    OtherRanks,
    NoUnits,
    NeverWarm,
    Conflict
  };

  struct Difference {
    Measure measure;
    double before = 0;  // nanoseconds, or units a second
    double after = 0;
    double low = 0;  // of after over before
    double high = 0;
    Trend trend = Trend::Unclear;

    double ratio() const { return after / before; }
    // How many times as long the work takes.
    double slowdown() const { return measure == Measure::Throughput ? before / after : after / before; }
  };
  struct CategoryChange {
    Category category;
    Nanos before = 0;  // in one unit
    Nanos after = 0;
  };

  Trend trend = Trend::Unclear;
  Obstacle obstacle = Obstacle::None;
  std::vector<Difference> differences;
  std::optional<Difference> deciding;
  std::vector<CategoryChange> categories;  // the largest change first
  std::array<size_t, 2> runs{};            // before and after

  // A conflict between the mean and the throughput must not let either through.
  bool is_slower_by(double share) const {
    return std::ranges::any_of(differences, [&](const Difference& one) {
      const bool counts =
          one.measure == Measure::Throughput || (deciding && one.measure == deciding->measure);
      return counts && one.trend == Trend::Slower && one.slowdown() > 1 + share;
    });
  }
  bool slows_steps() const {
    return std::ranges::any_of(differences, [](const Difference& one) {
      return one.measure == Measure::Mean && one.trend == Trend::Slower;
    });
  }
  bool is_comparable() const { return obstacle == Obstacle::None || obstacle == Obstacle::Conflict; }
};

// The runs of one rank of a program. Processes that ran side by side count as runs too.
using Runs = std::vector<const ProcessSummary*>;
// By rank, those of the program that launched most.
std::map<std::string, Runs> main_runs(const Report& report);

// Start-up decides for a program with a loop only if findings explain its change, by `explained` in all.
Verdict verdict_on(const Report& before, const Report& after, Nanos explained);

}  // namespace coldtrace
