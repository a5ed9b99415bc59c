#include "agent/late/drain_probe.h"

#include <algorithm>

#include "agent/driver.h"
#include "agent/wrap/captures.h"

namespace coldtrace::agent {
namespace {

constexpr uint64_t kTimeout = 2 * kSecond;

// Stands for all the work that each context had when it was recorded.
class Markers {
 public:
  explicit Markers(const Contexts& contexts) : contexts_(contexts.all()) {
    constexpr unsigned kUntimed = 2;
    for (size_t index = 0; index < contexts_.size(); ++index) {
      if (driver.set_context(contexts_[index]) == kSuccess) driver.create_event(&events_[index], kUntimed);
    }
    driver.set_context(nullptr);
  }
  Markers(const Markers&) = delete;
  Markers& operator=(const Markers&) = delete;
  ~Markers() {
    for (void* event : events_) {
      if (event != nullptr) driver.destroy_event(event);
    }
  }

  // False if the driver refused one.
  bool record() {
    for (size_t index = 0; index < contexts_.size(); ++index) {
      if (events_[index] == nullptr || driver.record_context(contexts_[index], events_[index]) != kSuccess)
        return false;
    }
    return true;
  }

  bool any_pending() const {
    return std::ranges::any_of(
        events_, [](void* event) { return event != nullptr && driver.query_event(event) == kNotReady; });
  }

 private:
  std::span<void* const> contexts_;
  std::array<void*, Contexts::kMax> events_{};
};

}  // namespace

Drain probe_drain(const Contexts& contexts) {
  if (driver.record_context == nullptr) {
    return {reason("drain-probe-unsupported")};
  }
  Markers markers(contexts);
  bool recorded = false;
  for (const uint64_t deadline = now() + kTimeout; !captures.while_none([&] { recorded = markers.record(); });
       nap(kMillisecond)) {
    if (now() > deadline) return {reason("capture-open")};
  }
  if (!recorded) return {reason("drain-probe-refused")};
  const uint64_t start = now();
  while (markers.any_pending()) {
    if (now() > start + kTimeout) {
      return {reason("drain-timeout")};
    }
    nap(200 * kMicrosecond);
  }
  return {std::nullopt, now() - start};
}

}  // namespace coldtrace::agent
