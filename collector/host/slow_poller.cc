#include "collector/host/slow_poller.h"

#include <algorithm>

#include "collector/host/cpuset.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxWaiting = 256;
// After reading files whose cost grows with the machine, it rests for this many times that cost.
constexpr Nanos kRest = 100;
// With more, a census takes a smaller share of the time, and so tells less.
constexpr size_t kFewProcesses = 8;
constexpr Nanos kAffinityHolds = 5 * kSecond;

template <typename Item>
void append(std::vector<Item>& waiting, std::vector<Item>& more) {
  for (Item& item : more) {
    if (waiting.size() < kMaxWaiting) waiting.push_back(std::move(item));
  }
}

}  // namespace

struct SlowPoller::Process {
  struct Affinity {
    NameId mask = 0;
    std::set<int> pinnable;
  };

  Process(int own_pid, std::shared_ptr<HostBuffer> own_buffer)
      : pid(own_pid), buffer(std::move(own_buffer)), unwinder(own_pid) {}

  void add_sample(const Snapshot& snapshot) {
    const bool is_steady = snapshot.trigger == SampleTrigger::CollectorSteady;
    std::vector<NativeFrame> frames = unwinder.unwind(snapshot);
    if (snapshot.is_of_long_gap && !frames.empty()) frames.push_back(kKeepWholeStack);
    const host_sample::StackSample sample{
        .stack = is_steady ? buffer->define_if_room(frames) : buffer->define(frames),
        .trigger = static_cast<int64_t>(snapshot.trigger)};
    if (sample.stack != 0 || !is_steady)
      buffer->add(HostSample::of(snapshot.time, snapshot.time, snapshot.thread, sample));
  }

  const Affinity& affinity_of(int task) {
    if (const Nanos now = monotonic_now(); now > affinities_at + kAffinityHolds) {
      affinities.clear();
      affinities_at = now;
    }
    const auto [entry, is_new] = affinities.try_emplace(task);
    if (is_new)
      entry->second = {buffer->define(allowed_cpus(task)), pinnable_cpus("/proc/" + std::to_string(task))};
    return entry->second;
  }

  int pid;
  std::shared_ptr<HostBuffer> buffer;
  Unwinder unwinder;
  GpuWatch gpus;
  std::vector<Delay> delays;
  std::map<int, Affinity> affinities;
  Nanos affinities_at = 0;
  Orders orders;  // under the poller's mutex
  std::atomic<bool> is_done{false};
};

host_sample::Preemptor describe_preemptor(const Task& preemptor, int victim_pid, bool measured,
                                          HostBuffer& buffer) {
  // Another collector's work, and that of another process's agent, is no less the tracer's.
  const bool is_tracer =
      preemptor.pid == getpid() || preemptor.name == "coldtrace" || preemptor.name == "coldtrace-smp";
  return {preemptor.pid, buffer.define(preemptor.name), measured ? 1 : 0, is_tracer ? 1 : 0,
          preemptor.pid == victim_pid ? 1 : 0};
}

SlowPoller& SlowPoller::shared() {
  static SlowPoller poller;
  return poller;
}

SlowPoller::SlowPoller() : worker_([this](const std::stop_token& stop) { work(stop); }) {}

std::shared_ptr<SlowPoller::Process> SlowPoller::add(int pid, std::shared_ptr<HostBuffer> buffer) {
  const std::lock_guard lock(mutex_);
  return processes_.emplace_back(std::make_shared<Process>(pid, std::move(buffer)));
}

void SlowPoller::order(Process& process, Orders orders) {
  const std::lock_guard lock(mutex_);
  Orders& waiting = process.orders;
  waiting.is_last = waiting.is_last || orders.is_last;
  if (!orders.is_last) {
    waiting.progress = std::move(orders.progress);
    waiting.cpus = std::move(orders.cpus);
  }
  append(waiting.snapshots, orders.snapshots);
  append(waiting.delays, orders.delays);
  const bool awaits_census =
      processes_.size() <= kFewProcesses && std::ranges::any_of(orders.delays, &Delay::needs_preemptor);
  const bool wakes = is_resting_ && waiting.progress.last_call_at + kSecond > monotonic_now();
  if (!orders.is_last && orders.snapshots.empty() && !awaits_census && !wakes) return;
  is_urgent_ = true;
  ordered_.notify_one();
}

bool SlowPoller::has_finished(const Process& process) { return process.is_done; }

void SlowPoller::work(const std::stop_token& stop) {
  census_.count();
  while (!stop.stop_requested()) {
    std::vector<std::pair<std::shared_ptr<Process>, Orders>> round;
    std::unique_lock lock(mutex_);
    ordered_.wait_for(lock, stop, std::chrono::milliseconds(is_resting_ ? 1000 : 100),
                      [this] { return is_urgent_; });
    const OwnTurn turn;
    is_urgent_ = false;
    const Nanos now = monotonic_now();
    for (const std::shared_ptr<Process>& process : processes_) {
      Orders& orders = process->orders;
      const bool is_idle = orders.progress.last_call_at + kSecond < now && orders.snapshots.empty() &&
                           orders.delays.empty() && process->delays.empty() && !orders.is_last;
      if (is_idle &&
          (process->gpus.has_asked() || orders.progress.devices.empty() || orders.progress.has_desktop_gpu))
        continue;
      round.emplace_back(process, Orders{orders.progress, orders.cpus, std::exchange(orders.snapshots, {}),
                                         std::exchange(orders.delays, {}), orders.is_last});
    }
    std::erase_if(processes_, [](const auto& process) { return process->orders.is_last; });
    is_resting_ = round.empty();
    processes_served_ = processes_.size();
    lock.unlock();

    is_census_fresh_ = false;
    const bool has_new_loads =
        std::ranges::any_of(round, [](const auto& one) { return !one.second.cpus.empty(); }) && read_loads();
    for (auto& [process, orders] : round) serve(*process, std::move(orders), has_new_loads);
  }
}

void SlowPoller::serve(Process& process, Orders orders, bool has_new_loads) {
  for (const Snapshot& snapshot : orders.snapshots) process.add_sample(snapshot);
  for (const auto& [thread, cpu] : orders.cpus) {
    if (const std::optional<HostSample> oddity = has_new_loads ? loads_.oddity(cpu, thread) : std::nullopt)
      process.buffer->add(*oddity);
  }
  append(process.delays, orders.delays);
  if (std::ranges::none_of(process.delays, &Delay::needs_preemptor) || has_census(orders.is_last))
    explain_delays(process);
  if (!orders.is_last) process.gpus.look(orders.progress, *process.buffer);
  process.is_done = orders.is_last;
}

bool SlowPoller::read_loads() {
  const Nanos now = monotonic_now();
  if (now < loads_due_at_) return false;
  const Nanos before = own_processor_time();
  loads_.update(now, read_text("/proc/stat"), read_text("/proc/interrupts"));
  loads_due_at_ = now + std::max(kRest * (own_processor_time() - before), 250 * kMillisecond);
  return true;
}

bool SlowPoller::has_census(bool is_last_chance) {
  // Many short processes must not each bring one on.
  const Nanos allowance = is_last_chance ? kSecond : 0;
  if (is_census_fresh_ || monotonic_now() + allowance < census_due_at_)
    return is_census_fresh_ || is_last_chance;
  const Nanos before = own_processor_time();
  census_.count();
  census_due_at_ =
      std::max(census_due_at_, monotonic_now()) +
      std::max(kRest * (own_processor_time() - before) * (processes_served_ > kFewProcesses ? 8 : 1) / 2,
               20 * kMillisecond);
  return is_census_fresh_ = true;
}

void SlowPoller::explain_delays(Process& process) {
  HostBuffer& buffer = *process.buffer;
  for (const Delay& delay : std::exchange(process.delays, {})) {
    const Process::Affinity& affinity = process.affinity_of(delay.task);
    const std::optional<int> spare = loads_.spare(delay.cpu, affinity.pinnable);
    buffer.add(HostSample::of(delay.start, delay.end, delay.thread,
                              host_sample::Placement{affinity.mask, spare ? 1 : 0, spare.value_or(0)}));
    if (!delay.needs_preemptor) continue;
    const bool ours = OwnTurn::explains(delay.cpu, delay.start, delay.end, delay.time);
    if (const std::optional<Task> preemptor =
            ours ? Task{getpid(), "coldtrace"} : census_.likely_preemptor(delay.cpu, delay.task, delay.time))
      buffer.add(HostSample::of(delay.start, delay.end, delay.thread,
                                describe_preemptor(*preemptor, process.pid, false, buffer)));
  }
}

}  // namespace coldtrace
