// The itemised cost of one cold stretch of a thread's time: a call, a gap, or several in a row.
#pragma once

#include "collector/analysis/model/time_by_cause.h"
#include "collector/analysis/stats/intervals.h"
#include "collector/analysis/stats/key.h"
#include "collector/analysis/stats/recent_times.h"

namespace coldtrace {

struct CostBreakdown {
  Interval interval;
  TimeByCause items;
  Nanos rest = 0;  // what its last call spent outside the items, its ordinary cost included
  Cause rest_cause = Cause::Unknown;
  const RecentTimes* baseline = nullptr;  // of that call
  bool is_gap = false;                    // it holds no call; `api` is the one that followed
  bool in_operator = false;               // see StackRole::is_operator
  bool is_routine = false;                // a lookup that most steps make
  CallKind kind = CallKind::Other;
  NameId api = 0;
  StackId stack = 0;       // of the call that it is named for
  StackId site_stack = 0;  // of its longest part
  Key origin = 0;          // equal for driver calls that serve one runtime call; 0 if unknown

  std::string_view owner;        // the compiler or GPU library at work, if any
  std::string library;           // the one that was opened or imported
  Nanos library_time = 0;        // that those took
  NameId binary = 0;             // whose GPU code was loaded
  NameId jit_binary = 0;         // and whose was compiled from PTX
  std::vector<NameId> kernels;   // launched for the first time
  Key work = 0;                  // a digest of those launches, or of a new graph's
  bool loads_made_code = false;  // code that is in no binary
  bool jit_compiled = false;
  bool jit_stored = false;
  bool jit_loaded = false;
  uint32_t stack_bytes = 0;
  bool tuning = false;
  uint32_t trials = 0;
  Nanos compiling_trials = 0;  // the part of the autotuning that went into compiling and loading
  std::vector<size_t> blocks;  // indices into StreamBlocks

  // Without the tracer's.
  Nanos own_time() const { return items.total() - items.of(Cause::Tracer); }
  Cause leading_cause() const;
  std::optional<Nanos> typical() const;

  // Adds what the last call spent beyond its items and its ordinary cost.
  void add_rest();
  // Takes in the items and the evidence of a cost whose rest is added, or of one whose rest does not matter.
  void take_in(const CostBreakdown& other);
};

}  // namespace coldtrace
