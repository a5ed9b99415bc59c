#pragma once

#include <map>
#include <mutex>

#include "collector/events/batch.h"
#include "collector/host/unwinder.h"

namespace coldtrace {

struct HostEvents {
  std::vector<HostSample> host_samples;
  std::map<NameId, std::string> names;
  std::map<StackId, std::vector<NativeFrame>> stacks;  // whose sites are yet to be found
  std::map<std::string, std::string> unavailable;
};

// Where the threads that watch one process leave what they have found.
class HostBuffer {
 public:
  void add(const HostSample& host_sample) {
    const std::lock_guard lock(mutex_);
    events_.host_samples.push_back(host_sample);
  }

  void lack(const std::string& source, const std::string& why) {
    const std::lock_guard lock(mutex_);
    events_.unavailable[source] = why;
  }

  NameId define(const std::string& name) { return define(name, names_, events_.names); }
  StackId define(const std::vector<NativeFrame>& stack) { return define(stack, stacks_, events_.stacks); }
  // Leaves half of the ids for the stacks of stalls.
  StackId define_if_room(const std::vector<NativeFrame>& stack) {
    return define(stack, stacks_, events_.stacks, kMaxDefined / 2);
  }

  bool is_out_of_ids() {
    const std::lock_guard lock(mutex_);
    return std::max(names_.size(), stacks_.size()) >= kMaxDefined;
  }

  HostEvents take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(events_, {});
  }

 private:
  static constexpr uint32_t kFirstId = 1U << 30;  // above any of the agent's
  static constexpr size_t kMaxDefined = 4096;

  template <typename Thing>
  uint32_t define(const Thing& thing, std::map<Thing, uint32_t>& known, std::map<uint32_t, Thing>& fresh,
                  size_t limit = kMaxDefined) {
    const std::lock_guard lock(mutex_);
    if (thing.empty() || (known.size() >= limit && !known.contains(thing))) return 0;
    const auto [entry, is_new] = known.try_emplace(thing, kFirstId + known.size());
    if (is_new) fresh.emplace(entry->second, thing);
    return entry->second;
  }

  std::mutex mutex_;
  HostEvents events_;
  std::map<std::string, NameId> names_;
  std::map<std::vector<NativeFrame>, StackId> stacks_;
};

}  // namespace coldtrace
