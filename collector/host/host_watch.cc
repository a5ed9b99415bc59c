#include "collector/host/host_watch.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>

namespace coldtrace {
namespace {

constexpr size_t kMaxThreads = 32;
constexpr Nanos kNotableDelay = 200 * kMicrosecond;

}  // namespace

std::string explain_perf_refusal(int error) {
  const std::string paranoia = read_text("/proc/sys/kernel/perf_event_paranoid");
  const std::string fix = number_in(paranoia) > 2 ? "set the sysctl kernel.perf_event_paranoid to 2"
                          : error == EMFILE
                              ? "raise ulimit -n"
                              : "allow that system call in the sandbox (Docker: --cap-add PERFMON), "
                                "or raise ulimit -l";
  return std::string("perf_event_open was refused (") + std::strerror(error) +
         "), so what held a thread up is only inferred, and a running thread has no native stack; " + fix;
}

HostWatch::HostWatch(int pidfd, uint32_t own_pid)
    : target_(Target::find(pidfd, own_pid)), quota_(target_ ? target_->path("cgroup") : "") {
  if (!target_) {
    buffer_->lack("host",
                  "/proc does not show the process, so causes on the host stay unknown; run the collector "
                  "in its pid namespace, with that namespace's /proc");
    return;
  }
  if (!quota_.can_see()) {
    buffer_->lack(
        "cpu-quota",
        "the process's cgroup cannot be read, so throttling passes for preemption; mount /sys/fs/cgroup");
  }
  // Each watched thread takes four descriptors. A command that `record` runs has its own limit by now.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  slow_part_ = SlowPoller::shared().add(target_->pid(), buffer_);
}

bool HostWatch::finish() {
  if (slow_part_ == nullptr) return true;
  if (!std::exchange(is_finishing_, true)) SlowPoller::shared().order(*slow_part_, {.is_last = true});
  return SlowPoller::has_finished(*slow_part_);
}

std::set<int> HostWatch::cpus() const {
  std::set<int> cpus;
  for (const auto& [thread, entry] : watches_) {
    if (entry.glance.last_call_at + 10 * kSecond > looked_at_) cpus.insert(entry.watch.cpu());
  }
  return cpus;
}

void HostWatch::note_activity(const std::vector<ThreadGlance>& threads, Nanos now) {
  constexpr double kWeightOfLook = 0.05;
  std::map<ThreadId, double> activity;
  for (const ThreadGlance& glance : threads) {
    const bool is_active = glance.in_call || glance.last_call_at > looked_at_;
    if (threads.size() > kMaxThreads)
      activity[glance.thread] = std::lerp(activity_[glance.thread], is_active ? 1 : 0, kWeightOfLook);
  }
  activity_ = std::move(activity);
  looked_at_ = now;
}

bool HostWatch::is_busy(ThreadId thread) const {
  const auto found = activity_.find(thread);
  return found != activity_.end() && found->second > 0.5;
}

// A large pool whose threads take turns must not crowd out the thread that runs the loop.
void HostWatch::make_room(Nanos now) {
  const auto quietest =
      std::ranges::min_element(watches_, {}, [this](const auto& one) { return activity_[one.first]; });
  if (!is_busy(quietest->first)) {
    watches_.erase(quietest);
  } else if (now > crowded_since_ + kSecond) {
    buffer_->lack("threads",
                  "more than 32 threads use the GPU at once, and stalls on the rest have no cause on the "
                  "host; use fewer");
  }
}

void HostWatch::choose_threads(const std::vector<ThreadGlance>& threads, const Target& target, Nanos now) {
  constexpr Nanos kLongIdle = 100 * kMillisecond;
  std::erase_if(watches_, [](const auto& entry) { return entry.second.is_gone; });
  for (auto& [thread, watch] : watches_) watch.is_gone = true;
  const auto is_idle = [&](const ThreadGlance& glance) {
    return !glance.in_call && glance.last_call_at + kLongIdle < now;
  };
  note_activity(threads, now);
  bool is_crowded = false;
  for (const ThreadGlance& glance : threads) {
    auto watch = watches_.find(glance.thread);
    if (watch == watches_.end()) {
      if (is_idle(glance) && watches_.size() >= kMaxThreads / 2) continue;
      if (watches_.size() >= kMaxThreads && is_busy(glance.thread)) make_room(now);
      is_crowded = watches_.size() >= kMaxThreads;
      const int task = is_crowded ? 0 : target.task_of(glance.thread);
      if (task == 0) continue;
      watch = watches_
                  .try_emplace(glance.thread, glance.thread, task,
                               target.path("task/" + std::to_string(task)), fault_cost_)
                  .first;
      const ThreadWatch& fresh = watch->second.watch;
      const bool is_alive = target.task_of(glance.thread) != 0 && fresh.refusal() != ESRCH;
      if (is_alive && fresh.refusal() != 0)
        buffer_->lack("context-switches", explain_perf_refusal(fresh.refusal()));
      if (is_alive && !fresh.has_counters()) {
        buffer_->lack("thread-counters",
                      "/proc has no schedstat, so causes on the host may stay unknown; use a kernel with "
                      "CONFIG_SCHED_INFO");
      }
    }
    watch->second.glance = glance;
    watch->second.is_gone = false;
  }
  if (!is_crowded) crowded_since_ = now;
  for (auto& [thread, watch] : watches_)
    watch.is_gone = watch.is_gone || (is_crowded && is_idle(watch.glance));
}

void HostWatch::find_preemptor(Delay& delay, bool is_exact, int pid) {
  std::optional<Task> preemptor =
      is_exact ? cpus_->preemptor(delay.cpu, delay.start, delay.end) : std::nullopt;
  const bool measured = preemptor.has_value();
  if (!preemptor && OwnTurn::explains(delay.cpu, delay.start, delay.end, delay.time))
    preemptor = Task{getpid(), "coldtrace"};
  if (!preemptor) return;
  delay.needs_preemptor = false;
  buffer_->add(HostSample::of(delay.start, delay.end, delay.thread,
                              describe_preemptor(*preemptor, pid, measured, *buffer_)));
}

void HostWatch::look(const std::vector<ThreadGlance>& threads, Progress progress) {
  if (!target_ || is_finishing_) return;
  const Nanos now = monotonic_now();
  choose_threads(threads, *target_, now);

  ThreadNews news;
  SlowPoller::Orders orders{std::move(progress)};
  for (auto& [thread, entry] : watches_) {
    entry.watch.look(entry.glance, news);
    if (entry.is_gone) entry.watch.vouch(news.host_samples);
    if (entry.glance.last_call_at + kSecond < now) continue;
    orders.cpus[thread] = entry.watch.cpu();
    cpus_->follow(entry.watch.cpu(), now);
  }
  cpus_->drain();
  for (const HostSample& one : news.host_samples) {
    const ThreadWatch& watch = watches_.at(one.thread).watch;
    const bool is_exact = one.kind == HostSampleKind::Preempted;
    Delay delay{one.thread, watch.task(), 0, one.start, one.end};
    if (is_exact) {
      delay.cpu = static_cast<int>(one.as<host_sample::Preempted>().cpu);
      delay.time = one.end - one.start;
    } else if (one.kind == HostSampleKind::RunDelay &&
               (orders.delays.empty() || orders.delays.back().thread != one.thread)) {
      delay.cpu = watch.cpu();
      delay.time = one.as<host_sample::RunDelay>().delay;
      delay.start = std::min(delay.start, delay.end - delay.time);
    }
    if (delay.time < kNotableDelay) continue;
    find_preemptor(delay, is_exact, target_->pid());
    orders.delays.push_back(delay);
  }
  quota_.look(monotonic_now(), !orders.delays.empty(), news.host_samples);
  for (const HostSample& one : news.host_samples) buffer_->add(one);
  orders.snapshots = std::move(news.snapshots);
  SlowPoller::shared().order(*slow_part_, std::move(orders));
}

HostEvents HostWatch::take_events() {
  HostEvents news = buffer_->take();
  for (auto& [thread, entry] : watches_) entry.watch.vouch(news.host_samples);
  return news;
}

}  // namespace coldtrace
