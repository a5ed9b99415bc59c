#pragma once

#include "collector/analysis/ledger.h"
#include "collector/analysis/own_queue.h"

namespace coldtrace {

// Finds one thread's read-backs. Seen one by one, their copies would pass for many tiny steps.
class ReadBackFinder {
 public:
  ReadBackFinder(ProcessContext& process, const OwnQueue& queue) : process_(process), queue_(queue) {}

  // Before the link's work joins the queue.
  void observe(const Link& link);
  // Steps are cut late, so a read-back learns which one it followed only when the next is.
  void on_step(const Step& step, uint64_t index);
  void finish();

 private:
  enum class Gap { AtAnEnd, Inside };

  bool reads_back(const Call& call);
  void open(const Link& link);
  // False, with nothing booked, if the thread spent the gap on something else.
  bool take_gap(const Link& link, Gap gap);
  void take_call(const Link& link, bool is_copy);
  void close();

  ProcessContext& process_;
  const OwnQueue& queue_;
  std::unordered_map<NameId, bool> is_from_device_;
  bool has_run_kernels_ = false;
  std::deque<std::shared_ptr<ReadBack>> unnumbered_;

  std::optional<ReadBack> open_;
  Ledger ledger_;
  Nanos idle_from_ = 0;  // until then the GPU had earlier work
  uint64_t launches_before_ = 0;
  uint64_t last_size_ = 0;
  uint64_t placed_size_ = 0;
};

}  // namespace coldtrace
