#pragma once

#include <set>
#include <tuple>

#include "collector/analysis/attribution/init/init_log.h"
#include "collector/analysis/detectors/detector_context.h"
#include "collector/analysis/model/stall.h"

namespace coldtrace {

// The finding kind `first-call`: a process's initialisation, grouped by what was initialised.
class FirstCalls {
 public:
  explicit FirstCalls(const Definitions& definitions) : definitions_(definitions) {}

  void set_info(const ProcessInfo& info);
  void add(std::vector<InitStall> stalls, Nanos warm_since);
  // Takes the stalls that initialisation brought with it.
  std::vector<Finding> findings(std::vector<Stall>& stalls, const DetectorContext& context) const;

 private:
  struct Group {
    CostBreakdown all;
    CostBreakdown worst;
    StackId some_place = 0;  // the line that started the driver, or else the first that is known
    uint64_t count = 0;
    std::map<NameId, Nanos> kernels;  // and the time of the costs that they were in
    std::vector<StreamBlocks::StreamBlock::BlockedThread> victims;
    Nanos repeated = 0;  // the time of costs that made only kernels which had been made before
    uint64_t with_work =
        0;  // costs that launched something, and those that launched just what an earlier one had
    uint64_t same_work = 0;
    bool follows_earlier = false;  // The same line or kernel had the same kind of cost during warm-up.
    NameId blocker = 0;
    Nanos held = 0;
    std::vector<Interval> moments;  // after warm-up
    Nanos suspected = 0;            // the part of that which may have been ordinary
  };
  // After warm-up?, the kind of cause, what it is about, and where.
  using GroupKey = std::tuple<bool, Cause, std::string, Key>;

  void add_cost(CostBreakdown cost, Group& group) const;
  GroupKey key_of(const CostBreakdown& cost, bool after_warmup) const;
  std::map<GroupKey, Group> by_trouble(std::vector<Stall>& stalls, Nanos usual_step) const;
  uint64_t recompilations_in(const Group& group) const;
  FirstCall detail_of(const Group& group, bool after_warmup) const;

  const Definitions& definitions_;
  std::map<GroupKey, Group> groups_;
  std::map<NameId, uint64_t> compilations_;  // by kernel
  std::set<Key> works_;
  std::set<Key> compiled_early_;  // lines and kernels, during warm-up
  ProcessInfo info_;
  uint64_t contexts_ = 1;
};

}  // namespace coldtrace
