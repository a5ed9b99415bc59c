#include "collector/startup/start_watch.h"

#include <unistd.h>

#include <algorithm>
#include <random>

namespace coldtrace {
namespace {

constexpr Nanos kSampleInterval = 4 * kMillisecond;
constexpr Nanos kSearchInterval = 20 * kMillisecond;
// Samples thin out as a process ages, so each stands for about this share of its start, or less.
constexpr Nanos kSamplesPerAge = 1000;
constexpr Nanos kMaxAge = 1800 * kSecond;
constexpr size_t kMaxWatched = 128;
// The thread rests for this many times its processor time.
constexpr Nanos kRestPerWork = 10;
// A process that has launched for this many batches, with no first call, has started.
constexpr int kWarmBatches = 10;

}  // namespace

StartWatch::StartWatch(int command) {
  watched_.try_emplace(command, command);
  thread_ = std::thread(&StartWatch::run, this);
}

StartWatch::~StartWatch() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void StartWatch::find_processes() {
  std::vector<int> found = with_descendants({getpid()});
  std::erase(found, getpid());
  std::ranges::sort(found);
  const std::lock_guard lock(mutex_);
  // One that has ended keeps its samples for its last batch.
  std::erase_if(watched_, [&](const auto& entry) {
    const Watched& one = entry.second;
    return !std::ranges::binary_search(found, entry.first) && !one.is_traced &&
           monotonic_now() > one.due_at + kSecond;
  });
  auto sampled = static_cast<size_t>(std::ranges::count_if(
      watched_, [](const auto& entry) { return entry.second.sampler && entry.second.is_alive; }));
  for (const int pid : found) {
    if (sampled < kMaxWatched && watched_.try_emplace(pid, pid).second) ++sampled;
  }
}

void StartWatch::sample_those_due() {
  const std::lock_guard lock(mutex_);
  for (auto& [pid, one] : watched_) {
    const Nanos now = monotonic_now();
    if (!one.sampler || !one.is_alive || one.warm_batches > 0 || now < one.due_at) continue;
    one.is_alive = one.sampler->sample() && now < one.found_at + kMaxAge;
    one.was_seen = one.was_seen || one.sampler->sees_all();
    one.due_at = now + (now - one.found_at) / kSamplesPerAge;
  }
}

void StartWatch::run() {
  std::minstd_rand random(getpid());
  for (Nanos search_at = 0;;) {
    const Nanos start = monotonic_now();
    if (start >= search_at) {
      const Nanos searching_since = own_processor_time();
      find_processes();
      search_at =
          start + std::max(kSearchInterval, 10 * kRestPerWork * (own_processor_time() - searching_since));
    }
    const Nanos sampling_since = own_processor_time();
    sample_those_due();
    const Nanos work = own_processor_time() - sampling_since;
    std::unique_lock lock(mutex_);
    const bool is_starting = std::ranges::any_of(watched_, [](const auto& entry) {
      return entry.second.sampler && entry.second.is_alive && entry.second.warm_batches == 0;
    });
    // Uneven, so that it cannot keep pace with a loop.
    const Nanos rest =
        std::max(kSampleInterval / 2 + static_cast<Nanos>(random() % kSampleInterval), kRestPerWork * work);
    if (wake_.wait_for(lock, std::chrono::nanoseconds(is_starting ? rest : kSearchInterval),
                       [this] { return is_ending_; }))
      return;
  }
}

void StartWatch::add_to(Batch& batch, int pid) {
  const std::lock_guard lock(mutex_);
  const auto found = watched_.find(pid);
  if (found == watched_.end()) return;
  Watched& one = found->second;
  if (!one.is_traced && one.sampler) one.was_seen = one.was_seen && one.sampler->sees_all();
  one.is_traced = true;
  if (batch.info && one.was_seen) batch.info->facts["start-watched"] = "yes";
  if (one.sampler) {
    one.sampler->hand_over(batch);
    const bool is_warm =
        std::ranges::any_of(batch.calls, &Call::runs_kernels) &&
        std::ranges::none_of(batch.calls, [](const Call& call) { return call.has(Call::kFirst); });
    if (!is_warm && one.warm_batches > 0) one.sampler->skip_to_now();
    one.warm_batches = is_warm ? one.warm_batches + 1 : 0;
    if (one.warm_batches >= kWarmBatches) one.sampler.reset();
  }
  if (batch.status.state != ProcessState::Running && batch.status.state != ProcessState::Detached)
    one.is_traced = false;
}

}  // namespace coldtrace
