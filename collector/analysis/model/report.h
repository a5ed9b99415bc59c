// The account of each process's time, beside the findings.
#pragma once

#include "collector/analysis/model/finding.h"
#include "collector/analysis/model/job.h"
#include "collector/analysis/model/startup.h"
#include "collector/analysis/stats/histogram.h"
#include "collector/analysis/stats/key.h"
#include "collector/analysis/stats/quantiles.h"
#include "collector/analysis/stats/step_series.h"

namespace coldtrace {

struct DeadlineMiss {
  Interval step;
  Nanos time = 0;  // less idle time
  Cause cause = Cause::Unknown;
  std::string label;  // of a request
};

// Time by category.
using Budget = std::array<Nanos, kCategoryNames.size()>;

enum class StepSource : uint8_t { Marker, Sequence, Waits };

// One loop. But for `count` and the misses, the figures are of its steps after warm-up, if it has any.
struct StepSummary {
  struct Kernel {
    std::string name;
    double count = 0;  // in one step, as is the time
    Nanos time = 0;
    Nanos error = 0;  // on either side, if the time is sampled
  };

  struct Line {
    Site site;
    Category category = Category::Host;
    Nanos time = 0;
  };

  Key key = 0;  // tells a process's loops apart
  StepSource source = StepSource::Sequence;
  uint64_t count = 0;
  uint64_t timed = 0;  // the steps behind the figures
  Nanos p50 = 0;
  Nanos p99 = 0;
  Nanos p999 = 0;
  Nanos worst = 0;
  Interval p99_range;  // within which the sample leaves it
  Nanos total = 0;     // without idle time; the budget sums to this
  Budget budget{};
  Budget usual{};                  // of one step that has no stall
  std::vector<Line> lines;         // at which such a step's host time goes, by its samples
  std::map<uint64_t, Nanos> ends;  // of a sample of the steps, by their index
  Nanos span = 0;                  // the wall time from the first of them to the last
  Nanos idle = 0;
  std::optional<Nanos> gpu_busy;
  std::optional<Interval> sampled_gpu_busy;      // its interval, if it comes from sampled launches
  std::vector<Kernel> kernels;                   // the costliest first
  std::map<std::string_view, Nanos> operations;  // the time of all the kernels, by what they do, in one step
  std::array<Nanos, 100> percentiles{};          // the middle of each hundredth of the steps
  uint64_t missed = 0;                           // the deadline
  std::vector<DeadlineMiss> misses;              // the latest of those, if there are very many
  Histogram histogram;
  std::shared_ptr<const std::vector<StepSeries::Bucket>> series;
  std::optional<Nanos> others_p50;  // if it is far from that of the job's other processes

  double share_of_span(Nanos time) const {
    return static_cast<double>(time) / static_cast<double>(std::max<Nanos>(span, 1));
  }
  double per_second() const { return static_cast<double>(timed) * share_of_span(kSecond); }
  Nanos mean() const { return total / static_cast<Nanos>(std::max<uint64_t>(timed, 1)); }
};

// The ranges that the user has named as requests. All of them count, and none holds idle time.
struct RequestSummary : StepSummary {
  struct Request {
    std::string label;
    Interval interval;
    Budget budget{};
    std::vector<CauseShare> causes;  // largest first; they sum to its time
    std::optional<Site> site;        // of its longest stall
    std::string behind;              // the label of the request that it waited for
    uint64_t launches = 0;
  };

  std::vector<Request> slowest;  // the slowest first
  uint64_t usual_launches = 0;
};

// The NVTX ranges whose names differ only in a number or an id.
struct RangeGroup {
  std::string name;  // with * for that part
  uint64_t count = 0;
  Nanos total = 0;
  Interval span{kLatestTime, 0};
  uint64_t overlapping = 0;  // with the one before
};

// The parts of a process's wall time, which sum to it.
struct WallTime {
  Nanos startup = 0;
  Nanos steps = 0;
  Nanos idle = 0;
  Nanos hung = 0;
  Nanos shutdown = 0;

  Nanos total() const { return startup + steps + idle + hung + shutdown; }
};

struct OpenCall {
  ThreadId thread = 0;
  std::string api;
  Nanos since = 0;
};

struct Dialect;

// What to add to a process's time of day, to get that of its job's first host.
struct ClockCorrection {
  Nanos offset = 0;
  double drift = 0;  // from the process's start on
  Nanos error = 0;
};

struct ProcessSummary {
  ProcessInfo info;
  const Dialect* dialect = nullptr;  // of its main framework, if it has one
  ProcessState state = ProcessState::Running;
  Nanos first_at = kLatestTime;
  Nanos last_at = 0;
  uint64_t events = 0;  // a aggregated poll counts as all the calls in it
  uint64_t emitted = 0;
  uint64_t dropped = 0;
  uint64_t late = 0;               // events that came after analysis had moved past their time
  uint64_t spikes_left_out = 0;    // the smallest, when there were too many to keep
  uint64_t launches_left_out = 0;  // misaligned ones, when there were too many shapes to keep
  uint64_t calls = 0;
  uint64_t launches = 0;
  uint64_t graph_launches = 0;
  uint64_t kernels = 0;
  uint64_t graphs = 0;
  std::set<uint32_t> devices_used;
  std::vector<OpenCall> in_flight;  // when the trace ended
  WallTime time;
  std::optional<StepSummary> steps;  // of the main loop
  std::vector<StepSummary> other_series;
  std::optional<Nanos> warm_since;  // when warm-up ended, if it did
  ProcessId id = 0;
  std::optional<RequestSummary> requests;
  std::vector<RangeGroup> ranges;  // the commonest first
  bool has_named_steps = false;    // Some range has the name that the user gave for steps.
  std::set<size_t> kernel_names;   // their hashes
  Startup startup;
  Nanos worked_at = 0;  // the end of its last GPU call or operation that showed progress
  OpenUnit open_unit;   // at its end
  std::shared_ptr<const Communicators> communicators = std::make_shared<const Communicators>();
  ClockCorrection clock;

  // On the clock that all processes of its job share.
  Nanos job_time(Nanos time) const {
    return info.time_of_day(time) + clock.offset + scaled(time - info.started_at, clock.drift);
  }
  Peer as_peer() const { return {info.pid, rank_of(info), info.fact("host"), id}; }
};

inline bool is_after_warmup(const DeadlineMiss& miss, const ProcessSummary& process) {
  return miss.step.start >= process.warm_since.value_or(kLatestTime);
}

// Where the user says that warm-up ends. With neither field, it ends where steady stepping starts.
struct WarmupRule {
  std::optional<Nanos> after;  // counted from each process's first call
  std::string mark;            // or the first NVTX mark or range of this name

  bool is_given() const { return after || !mark.empty(); }
};

// The names of the NVTX ranges that are the units, as the user gave them. Either may be empty.
struct UnitNames {
  std::string step;
  std::string request;
};

// Something in a folder of traces that was not read.
struct SkippedFile {
  std::string path;
  bool is_archive = false;
};

struct Report {
  std::vector<ProcessSummary> processes;
  std::vector<Finding> findings;  // by time lost
  WarmupRule warmup;
  std::optional<Nanos> deadline;
  std::vector<std::string> file_flaws;     // set by whoever read the file
  std::vector<SkippedFile> skipped_files;  // likewise
  UnitNames unit_names;
  std::optional<Nanos> hang_after;  // in place of the default thresholds
  std::vector<Job> jobs;
  Nanos started_at = 0;  // the first process's first event, on its job's clock

  // What a deadline or a comparison is about: the requests, if the user has named them. Null if there are
  // none.
  const StepSummary* units_of(const ProcessSummary& process) const {
    if (!unit_names.request.empty()) return process.requests ? &*process.requests : nullptr;
    return process.steps ? &*process.steps : nullptr;
  }
  const char* unit_word() const { return unit_names.request.empty() ? "step" : "request"; }
};

}  // namespace coldtrace
