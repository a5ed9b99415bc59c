#pragma once

#include <memory>

#include "collector/analysis/ledger.h"
#include "collector/analysis/shifts.h"
#include "collector/analysis/stall.h"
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

// Works out each step's idleness and excess. A step that the baselines cannot yet clear waits for
// the end of the run, when they know best.
class StepJudge {
 public:
  void set_deadline(Nanos deadline) { tally_.set_deadline(deadline); }
  // Returns the time of its step, less any pauses.
  Nanos consider(Suspect& suspect);
  // Judges all that is still waiting.
  std::vector<Stall> finish();
  std::vector<Shift> shifts() { return shifts_.finish(); }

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
  ShiftFinder shifts_;
  Baselines step_baselines_;
  std::vector<Waiting> waiting_;
  size_t waiting_parts_ = 0;
  std::vector<Stall> stalls_;
  uint64_t stalls_left_out_ = 0;
};

}  // namespace coldtrace
