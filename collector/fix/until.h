// The point at which `coldtrace fix --until` ends a service.
#pragma once

#include "collector/analysis/analysis.h"

namespace coldtrace {

inline constexpr std::string_view kFirstStep = "first-step";

// Finds the first NVTX mark or range of one name.
class MarkSearch {
 public:
  explicit MarkSearch(std::string name) : name_(std::move(name)) {}

  void observe(const Batch& batch);
  std::optional<Nanos> time() const;

 private:
  std::string name_;
  std::set<std::pair<ProcessId, NameId>> ids_;  // that stand for it
  std::map<std::pair<ProcessId, NameId>, Nanos> first_uses_;
};

class Until {
 public:
  // Either kFirstStep, or the name of a mark.
  explicit Until(const std::string& point);
  ~Until();

  void observe(const Batch& batch);
  // Call it often, with all the command's processes.
  bool is_reached(const std::function<std::vector<int>()>& processes);

 private:
  struct Followed;

  bool is_stepping();
  bool is_at_rest(const std::vector<int>& processes, Nanos now);

  std::optional<MarkSearch> mark_;
  std::map<ProcessId, std::unique_ptr<Followed>> followed_;
  Nanos active_at_ = 0;
  Nanos checked_at_ = 0;
  int64_t ticks_ = 0;
};

}  // namespace coldtrace
