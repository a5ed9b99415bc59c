#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

namespace coldtrace {

// Joins a process's submissions with their device work. Either may come first, and a graph has many pieces of
// work.
template <typename Submission, typename Work>
class WorkPairs {
 public:
  // Returns the work that came before it.
  std::vector<Work> add_call(uint32_t correlation, Submission call) {
    Entry& entry = entry_of(correlation);
    entry.call = std::move(call);
    return std::exchange(entry.early, {});
  }

  // Returns its submission, until the next use, or null if that has yet to come.
  const Submission* add_work(uint32_t correlation, const Work& work) {
    Entry& entry = entry_of(correlation);
    if (!entry.call) entry.early.push_back(work);
    return entry.call ? &*entry.call : nullptr;
  }

 private:
  // Far more than a GPU's queues and the agent's buffers hold.
  static constexpr size_t kGeneration = 65536;

  struct Entry {
    std::optional<Submission> call;
    std::vector<Work> early;
  };

  Entry& entry_of(uint32_t correlation) {
    if (const auto found = older_.find(correlation); found != older_.end()) return found->second;
    if (recent_.size() >= kGeneration && !recent_.contains(correlation)) older_ = std::exchange(recent_, {});
    return recent_[correlation];
  }

  std::unordered_map<uint32_t, Entry> recent_;
  std::unordered_map<uint32_t, Entry> older_;
};

}  // namespace coldtrace
