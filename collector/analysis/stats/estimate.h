// A figure of a program, from one run or several, with its uncertainty. Errors are relative standard errors.
#pragma once

#include <span>

#include "collector/analysis/stats/step_series.h"

namespace coldtrace {

struct RunSample {
  double value = 0;
  double error = 0;      // that the run's own steps show
  double run_noise = 0;  // by which runs are known to differ beyond that
};

struct Estimate {
  double value = 0;
  double error = 0;
  double error_within = 0;  // without the noise between runs

  // Of one sample or more. The more runs there are, the more their own spread replaces the known noise.
  static Estimate of(std::span<const RunSample> runs);
};

// From the means of consecutive batches, since neighbouring steps are alike.
struct BatchErrors {
  double of_time = 0;
  double of_usual_time = 0;  // without the two slowest batches
  double of_pace = 0;        // which includes the time between steps
};
BatchErrors batch_errors(std::span<const StepSeries::Bucket> buckets);

}  // namespace coldtrace
