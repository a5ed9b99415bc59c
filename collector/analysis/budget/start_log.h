// The evidence for the start-up budget. It is kept as it comes, since the end of warm-up is known only later.
#pragma once

#include <unordered_set>

#include "collector/analysis/attribution/init/cost_breakdown.h"
#include "collector/analysis/model/startup.h"
#include "collector/events/batch.h"

namespace coldtrace {

// Evidence that some time went to one part.
struct StartClaim {
  // Where claims overlap, the one whose source comes first here has the time.
  enum class Source : uint8_t {
    Tracer,
    Autotuning,
    SetUpCall,
    SetUpSpan,
    Upload,
    FirstLaunch,
    WatchedRole,  // a sample from outside whose stack shows what the work is for
    FileRead,
    Wait,
    AgentSample,  // These are far apart, so they count only where the process was not watched.
    InitStall,
    BetweenUploads,  // The host allocates for each of a model's tensors, and readies it.
    Watched,
    Jit,  // It has no time of its own, but says that the loads within it compiled PTX.
  };
  static constexpr size_t kSources = static_cast<size_t>(Source::Jit) + 1;

  Interval interval;
  Source source;
  StartPart part = StartPart::Host;
  CacheUse cache = CacheUse::Unknown;
  // The first of these three that is set names it.
  std::string_view label;
  NameId name = 0;
  StackId stack = 0;
  uint64_t bytes = 0;
};

StartPart part_of(Activity activity);

class StartLog {
 public:
  explicit StartLog(const Definitions& definitions) : definitions_(definitions) {}

  void observe(const Call& call);
  void observe(const Span& span);
  // True if the sample is only about start-up.
  bool take(const HostSample& host_sample);

  // What a loop has in every step is kept apart, so that it cannot crowd out the rest.
  struct Claims {
    std::vector<StartClaim> kept;
    Nanos full_since = kLatestTime;
  };
  const Claims& rare() const { return rare_; }
  const Claims& routine() const { return routine_; }

 private:
  void observe_work(const Call& call);

  const Definitions& definitions_;
  Claims rare_;
  Claims routine_;
  std::unordered_set<NameId> collectives_;
  std::optional<StartPart> awaited_;  // what the next wait is for
  uint64_t queued_bytes_ = 0;
  Nanos last_upload_end_ = 0;  // since the last kernel
};

void add_start_claims(const CostBreakdown& cost, std::vector<StartClaim>& claims);

}  // namespace coldtrace
