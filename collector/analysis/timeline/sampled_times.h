// Without device times, how long each launch ran is estimated from a sample of launches like it.
#pragma once

#include <map>
#include <unordered_map>

#include "collector/analysis/model/operation.h"
#include "collector/analysis/timeline/busy_streams.h"
#include "collector/events/batch.h"

namespace coldtrace {

class SampledTimes {
 public:
  struct Launch {
    SampledRun estimate;
    std::optional<Nanos> own;  // if this very launch was timed
  };

  // It runs ahead of the analysis, so that a kernel's first launches get the times of its later ones.
  void consume(const Batch& batch);
  bool has_any() const { return !coarse_.empty(); }
  // Give it every launch that has no device times, in order.
  Launch take(const Call& launch);
  void forget_before(Nanos time);

 private:
  // From the most alike launches to the least: the same arguments; the same grid after the same kernel; the
  // same grid; about as many threads; the same kernel.
  using Keys = std::array<Key, 5>;
  using Moment = std::pair<Nanos, ThreadId>;

  struct Times {
    double count = 0;
    double mean = 0;
    double variance = 0;
  };
  struct Match {
    const Times* times = nullptr;
    size_t level = 0;
  };
  struct Awaited {
    Keys keys{};
    Nanos backlog = 0;  // of the GPU when it was launched, as estimated
  };

  static Key key_of(const Call& launch, Key previous, size_t level);
  Match find(const Call& launch, Key previous) const;
  void follow(const Call& call);
  void add(Moment moment, const Awaited& launch, host_sample::TimedLaunch sample);
  bool has_stopped(const Call& launch);
  void note_speed(Nanos own, const Times& times);
  double slowdown() const { return recent_usual_ > 0 ? recent_ / recent_usual_ : 1; }

  std::unordered_map<Key, Times> by_arguments_;
  std::unordered_map<Key, Times> coarse_;
  std::map<Moment, host_sample::TimedLaunch> unmatched_;  // of the batch at hand
  std::map<Moment, Awaited> awaited_;
  std::map<Moment, Nanos> own_times_;
  bool has_seen_timed_ = false;
  Nanos device_ends_at_ = 0;
  BusyStreams streams_;
  Nanos timed_at_ = 0;  // of the launches taken, as is the next
  uint64_t launches_since_timed_ = 0;
  Key latest_consumed_ = 0;  // kernel, as is the next
  Key latest_taken_ = 0;
  // The latest samples' times, and the means of their kinds. A GPU that slows down shows in these at once.
  double recent_ = 0;
  double recent_usual_ = 0;
};

}  // namespace coldtrace
