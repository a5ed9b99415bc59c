#pragma once

#include <memory>

#include "collector/analysis/ledger.h"
#include "collector/analysis/part.h"
#include "collector/analysis/step_tally.h"

namespace coldtrace {

// A step with odd parts, or one odd part outside any step.
struct Suspect {
  ThreadId thread = 0;
  std::optional<Step> step;
  uint64_t step_index = 0;  // within its thread
  bool cold = false;        // it holds a first call, which is booked elsewhere
  std::vector<Part> parts;
  std::shared_ptr<const Pauses> pauses;
};

// One step, or lone call, that took much longer than it should.
struct Stall {
  Interval interval;  // of its worst part
  Place place;        // likewise
  ThreadId thread = 0;
  std::optional<uint64_t> step_index;
  Nanos time = 0;     // of the whole step
  Nanos typical = 0;  // likewise
  Nanos excess = 0;
  Nanos tracer = 0;  // on top of the excess
  bool tracer_measured = false;
  bool extra_call = false;
  bool doubtful = false;  // it may have been idleness
  bool without_device_times = false;
  bool may_be_device = false;  // it may have been a wait for ordinary device work

  Nanos lost() const { return excess + tracer; }
};

// Works out each step's idleness and excess. A step that the baselines cannot yet clear waits for
// the end of the run, when they know best.
class StepJudge {
 public:
  void consider(Suspect& suspect);
  // Judges all that is still waiting.
  std::vector<Stall> finish();

  const StepTally& tally() const { return tally_; }
  // Stalls that were too many to keep, which are always the smallest.
  uint64_t stalls_left_out() const { return stalls_left_out_; }

 private:
  struct Waiting {
    Suspect suspect;
    const Baseline* step_baseline;
    std::optional<Norm> step_norm;
  };

  Nanos extra_time(const Part& part, const Suspect& suspect) const;
  void judge(const Waiting& waiting);
  void judge_all();

  StepTally tally_;
  Baselines step_baselines_;
  std::vector<Waiting> waiting_;
  size_t waiting_parts_ = 0;
  std::vector<Stall> stalls_;
  uint64_t stalls_left_out_ = 0;
};

}  // namespace coldtrace
