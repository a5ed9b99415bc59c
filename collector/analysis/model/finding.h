// What analysis concludes: facts only. report/ puts them into words.
#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <variant>

#include "collector/analysis/model/cause.h"
#include "collector/analysis/model/evidence.h"
#include "collector/analysis/model/hang.h"
#include "collector/analysis/stats/intervals.h"
#include "collector/analysis/stats/key.h"
#include "collector/events/batch.h"

namespace coldtrace {

enum class Severity { Info, Warning, Error };

// Another thread or stream that stood still meanwhile: in a call, or with a kernel that could not start.
struct Victim {
  ThreadId thread = 0;
  std::string api;
  std::string kernel;
  Nanos waited = 0;
};

// Whether initialisation comes back, and for what.
enum class Repetition { Once, NewShapes, SameShapes };

// What the driver's JIT cache did for a compilation of PTX.
enum class JitCache { Unused, Hit, Disabled, Unwritable, TooSmall, Empty, Missed };

struct FirstCall {
  Repetition repetition = Repetition::Once;
  std::string owner;                // the compiler or GPU library at work, if any
  std::string library;              // that was opened or imported
  std::string binary;               // whose code was loaded, if known
  std::string jit_binary;           // and whose was compiled from PTX
  bool in_gap = false;              // the worst holds no GPU call
  bool only_probed_opencl = false;  // in a process that uses CUDA
  JitCache jit_cache = JitCache::Unused;
  uint32_t stack_bytes = 0;
  uint32_t trials = 0;
  Nanos compiling_trials = 0;
  Nanos held = 0;                    // how long kernels could not start, after their launches had returned
  std::string blocker;               // the kernel that they waited for
  std::vector<Victim> victims;       // the longest first
  std::vector<std::string> kernels;  // the costliest of those that were new, the worst first
  uint64_t kernel_count = 0;
  std::string recompiled;  // a kernel that was made and loaded again and again
  uint64_t compilations = 0;
  std::vector<Interval> moments;  // those after warm-up
};

struct Period {
  std::optional<Nanos> time;
  std::optional<double> steps;
};

// Evidence, with what its ids stand for.
struct NamedEvidence {
  Evidence observed;
  std::string preemptor_name;
  std::string allowed_cpus;
  std::optional<Site> where;
  std::string library;  // that the thread was in, there
  std::string child;
  std::string other_api;
  std::optional<Site> other_site;
};
// Copies from the GPU, as for a checkpoint.
struct ReadBack {
  uint64_t copies = 0;
  uint64_t bytes = 0;
};

struct Spike {
  struct Shifted {
    Nanos level = 0;  // the typical step since
    Nanos lasted = 0;
    uint64_t times = 0;
    bool to_the_end = false;
  };

  struct Occurrence {
    Interval stall;
    Nanos time = 0;  // of the whole step
    std::optional<uint64_t> step;
  };

  std::optional<Period> period;
  Key series = 0;                 // of the worst stall's loop
  bool is_noise = false;          // small stalls of all sorts, summed up
  bool in_steps = false;          // or else in calls outside any loop
  bool between_calls = false;     // most of the time went just before the finding's call, not inside it
  bool extra_call = false;        // the call is one that the typical step lacks
  bool frees_memory = false;      // in some of the stalls
  bool restarts_workers = false;  // A loader ended or started its worker processes in them.
  bool without_device_times = false;
  std::optional<Shifted> shift;       // if all the steps in some time were slow
  std::optional<ReadBack> read_back;  // if each stall was a run of copies from the GPU: the largest
  NamedEvidence evidence;
  std::vector<Interval> moments;  // of the worst stalls, or of the shifts
  std::optional<Peer> late_peer;  // whose stalls these waited for
  uint64_t peers_held = 0;
  std::shared_ptr<const std::vector<Occurrence>> occurrences;  // null for a shift
};

struct IdleWake {
  struct Point {
    Nanos pause = 0;
    uint64_t count = 0;
    Nanos call = 0;    // the step's first submission
    Nanos device = 0;  // its work's delay and run
  };

  Nanos threshold = 0;  // the shortest pause that hurts
  bool on_device = false;
  std::vector<Point> curve;  // medians, the warm steps first
  std::optional<host_sample::GpuState> gpu;
};

struct HiddenSync {
  CallKind kind = CallKind::Other;
  double share = 0;  // of the step
  uint64_t bytes = 0;
  Nanos waited = 0;  // in each step, for earlier work
  std::vector<std::string> other_apis;
  bool frees_memory = false;
  uint64_t copied = 0;         // bytes, in all those calls
  bool is_round_trip = false;  // Each step fetches as many bytes as it uploads.
  Nanos preparing = 0;         // the host's dispatch of those copies, in all
};

// Times and counts are those of one usual step.
struct Bottleneck {
  struct Line {
    Site site;
    double share = 0;  // of the samples
  };
  struct Gain {
    Cause cause = Cause::Unknown;
    Nanos time = 0;
  };

  // Of the rank that the others wait for.
  struct Late {
    Category category = Category::Unknown;  // in which its step differs most from theirs
    Nanos own = 0;
    Nanos others = 0;
    size_t waiting_ranks = 0;
    std::vector<Peer> also_late;
    std::optional<Nanos> arrives_after;  // the others at a collective, where calls could be matched
    Nanos clock_error = 0;
  };

  Nanos step = 0;  // without the tracer's overhead
  Nanos gain = 0;  // from the best fix
  bool is_upper_bound = false;
  std::optional<Gain> next;  // the largest of any other cause, if it is worth naming
  std::optional<Nanos> gpu_busy;
  std::vector<Line> lines;  // that wait or work, the costliest first

  double launches = 0;
  bool launches_graphs = false;
  double waits = 0;
  bool fetches = false;  // Most of those waits are for small copies to the host.

  bool is_asleep = false;       // for most of the time that the host takes
  bool hides_gpu_work = false;  // The host's work already runs beside nearly all of it.

  bool in_loader = false;
  bool has_no_workers = false;
  uint32_t workers = 0;  // child processes, if they were counted
  std::optional<double> workers_busy;

  Nanos tf32_gain = 0;
  Nanos overlap_gain = 0;  // if copies ran beside the kernels
  uint64_t uploaded = 0;   // bytes, if the step waits for other threads to stage them

  std::optional<Late> late;

  double share() const { return static_cast<double>(gain) / static_cast<double>(std::max<Nanos>(step, 1)); }
};

struct AlignmentClass {
  uint32_t alignment = 0;
  uint64_t launches = 0;
  Nanos time = 0;  // the median
  double slowdown = 0;
};

// A kernel that a library picks when its best one cannot be used.
struct Fallback {
  enum class Operation { MatrixProduct, LayerNorm, Elementwise };
  static constexpr uint32_t kWantedBytes = 16;

  Operation operation = Operation::Elementwise;
  uint32_t multiple = 0;    // of elements, that the best one needs; 0 if the name does not tell
  uint32_t reads = 0;       // bytes at a time; likewise
  bool by_pointer = false;  // Neither holds if its arguments were not seen.
  bool by_dimension = false;
  uint64_t similar_kernels = 0;  // that the same dimension forced, and that this finding includes
  double similar_share = 0;
};

struct Fault {
  struct Launch {
    std::string kernel;
    uint64_t count = 0;
    uint32_t alignment = 0;  // its lowest
  };

  std::string noticed_by;        // the first call that failed
  uint64_t count = 0;            // of launches since the last good wait
  std::vector<Launch> launches;  // the latest of those, by kernel
  std::string type;              // that the pointer at fault points to, if that explains it
  uint32_t needs = 0;            // that type's alignment
  bool before_wait = false;      // it was launched before that wait, which was for some other stream
};

struct Misaligned {
  std::vector<PointerArgument> pointers;  // in the worst launches
  std::vector<AlignmentClass> classes;    // the worst first; empty if there was nothing to compare
  AlignmentClass best;                    // what they were compared with
  std::string best_kernel;                // if that was another
  bool measured = false;                  // the comparison was of like with like
  double estimated_slowdown = 0;          // from the kernel's name, if nothing could be measured
  bool without_device_times = false;      // so times are from a launch to the end of the wait for it
  bool is_sampled = false;                // The times are of a sample of the launches.
  bool whole_graph = false;               // times and the share are of graphs that hold other work too
  bool in_sequence = false;               // times are of all the launches before one wait
  uint64_t other_kernels = 0;             // there, whose pointers differed as well
  uint64_t launches = 0;                  // of the kernel, aligned or not
  double share = 0;                       // of the device time or, without device times, of all launches
  std::optional<Fallback> fallback;
  std::optional<Fault> fault;
};

// How a finding is spread over the processes of one job.
struct Spread {
  struct Member {
    size_t process = 0;
    uint64_t count = 0;
    Nanos lost = 0;
    Nanos worst = 0;
  };

  std::vector<Member> members;  // whose findings were aggregated into this one, its own too
  size_t job_size = 0;
  bool stands_out = false;
  std::optional<Nanos> others_lost;  // typically, if the others have it too
};

struct Finding {
  std::variant<FirstCall, Spike, Misaligned, IdleWake, HiddenSync, Bottleneck, Hang> detail;
  Severity severity = Severity::Info;
  size_t process = 0;  // an index into Report::processes
  std::optional<uint32_t> device;
  std::string api;
  std::string kernel;  // as the binary names it
  std::optional<Site> site;
  std::string phase;  // the NVTX range, if any
  uint64_t count = 0;
  Nanos lost = 0;  // the causes add up to this
  Nanos worst = 0;
  std::optional<Nanos> typical;
  Nanos first_at = 0;
  bool after_warmup = false;
  std::vector<CauseShare> causes;  // largest first
  std::optional<Interval> worst_moment;
  std::optional<Spread> spread;

  // How much of that time its stalls cover.
  Nanos time_in(Interval interval) const;
  // One that shows it well.
  Interval moment() const { return worst_moment.value_or(Interval{first_at, first_at + worst}); }

  bool has(Cause cause) const { return std::ranges::find(causes, cause, &CauseShare::cause) != causes.end(); }
  Nanos time_of(Cause cause) const {
    const auto share = std::ranges::find(causes, cause, &CauseShare::cause);
    return share != causes.end() ? share->time : 0;
  }
  bool starts_cuda() const { return has(Cause::DriverInit) || leading_cause() == Cause::ContextCreate; }
  Cause leading_cause() const { return coldtrace::leading_cause(causes); }
};

inline constexpr auto kKindNames = std::to_array<std::string_view>(
    {"first-call", "spike", "misaligned", "idle-wake", "hidden-sync", "bottleneck", "hang"});
static_assert(kKindNames.size() == std::variant_size_v<decltype(Finding::detail)>);

inline std::string_view kind_name(const Finding& finding) { return kKindNames[finding.detail.index()]; }

// Which of two causes of one family leads can differ from run to run.
Cause family_of(Cause cause);

// Equal for the same trouble in two runs or ranks of one program, and while a report grows.
std::string key_of(const Finding& finding);
// The same, numbered if its process has costlier findings with that key among `all`.
std::string unique_key_of(const Finding& finding, const std::vector<Finding>& all);

}  // namespace coldtrace
