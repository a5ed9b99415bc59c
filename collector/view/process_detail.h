#pragma once

#include "collector/analysis/model/account_observer.h"
#include "collector/view/gpu_load.h"
#include "collector/view/time_table.h"
#include "collector/view/work_pairs.h"

namespace coldtrace {

struct StepRecord {
  Key series = 0;
  uint64_t index = 0;
  Interval interval;  // without the idle time before it
  Nanos time = 0;
  Budget budget{};
  bool is_warm = false;
};

// What a second pass collects of one process: its slices, its steps and the load of its GPU.
class ProcessDetail : public AccountObserver {
 public:
  // What all the processes of a page share.
  struct Shared {
    SlicePool pool;
    TimeTable calls;
    TimeTable kernels;
    size_t steps_each = 0;
    size_t bins_each = 0;
    bool is_crowded = false;  // The pool cannot hold every slice.
  };

  ProcessDetail(size_t index, const ProcessSummary& process, const Definitions& definitions, Nanos shift,
                Shared& shared);

  void consume(const Batch& batch);
  void add_step(Key series, const Unit& step, const Budget& budget, bool is_warm) override;
  void add_stretch(const Unit& stretch) override;
  void add_initialisation(Interval interval, Cause cause, StackId stack) override;

  // All of the main loop's if `has_every_step`, and those of any loop in a window. They are in no order.
  std::vector<StepRecord>& steps() { return steps_; }
  bool has_every_step() const { return process_.steps && process_.steps->count <= shared_.steps_each; }
  GpuLoad& load() { return load_; }

 private:
  // A submission or a piece of work is shown wherever the other is.
  struct Paired {
    TimelineSlice slice;
    std::optional<size_t> window;
  };

  std::optional<size_t> add(const TimelineSlice& slice);
  void add_call(const Call& call);
  void add_work(const DeviceOp& op);
  void join(const Paired& call, const Paired& work);
  void add_cause(Interval interval, ThreadId thread, std::string_view category, std::string_view cause,
                 StackId stack);

  size_t index_;
  const ProcessSummary& process_;
  const Definitions& definitions_;
  Nanos shift_;
  Shared& shared_;
  WorkPairs<Paired, Paired> pairs_;
  std::vector<StepRecord> steps_;
  size_t steps_in_windows_ = 0;
  GpuLoad load_;
};

}  // namespace coldtrace
