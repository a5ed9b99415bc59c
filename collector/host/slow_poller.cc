#include "collector/host/slow_poller.h"

#include <algorithm>

#include "collector/host/cpuset.h"

namespace coldtrace {
namespace {

constexpr size_t kMostWaiting = 256;
// After reading files whose cost grows with the machine, it rests for this many times that cost.
constexpr Nanos kRest = 100;

std::atomic<Nanos> pollers{0};
std::mutex census_turn;  // On a crowded host, all want one at once.

// Many pollers in one collector share the allowance of a few.
Nanos rest_after(Nanos cost) { return kRest * cost * std::max<Nanos>(pollers / 4, 1); }

template <typename Item>
void append(std::vector<Item>& waiting, std::vector<Item>& more) {
  for (Item& item : more) {
    if (waiting.size() < kMostWaiting) waiting.push_back(std::move(item));
  }
}

}  // namespace

reading::Rival describe_rival(const Task& rival, int victim_pid, bool measured, NewsDesk& desk) {
  const bool is_tracer =
      rival.pid == getpid() ||
      (rival.pid == victim_pid && (rival.name == "coldtrace" || rival.name == "coldtrace-smp"));
  return {rival.pid, desk.define(rival.name), measured ? 1 : 0, is_tracer ? 1 : 0,
          rival.pid == victim_pid ? 1 : 0};
}

SlowPoller::SlowPoller(int pid, NewsDesk& desk)
    : pid_(pid), desk_(desk), unwinder_(pid), worker_([this](const std::stop_token& stop) { work(stop); }) {
  ++pollers;
}

SlowPoller::~SlowPoller() { --pollers; }

void SlowPoller::order(Orders orders) {
  const std::lock_guard lock(mutex_);
  orders_.progress = std::move(orders.progress);
  orders_.cpus = std::move(orders.cpus);
  append(orders_.snapshots, orders.snapshots);
  append(orders_.delays, orders.delays);
  if (!orders.snapshots.empty() || !orders.delays.empty()) ordered_.notify_one();
}

void SlowPoller::work(const std::stop_token& stop) {
  own_turns_.begin(monotonic_now());
  census_.count(collector_task_);
  for (bool is_last = false; !is_last;) {
    std::unique_lock lock(mutex_);
    ordered_.wait_for(lock, stop, std::chrono::milliseconds(100),
                      [this] { return !orders_.snapshots.empty() || !orders_.delays.empty(); });
    is_last = stop.stop_requested();
    Orders orders{orders_.progress, orders_.cpus, std::exchange(orders_.snapshots, {}),
                  std::exchange(orders_.delays, {})};
    lock.unlock();
    own_turns_.begin(monotonic_now());

    for (const Snapshot& snapshot : orders.snapshots) add_sample(snapshot);
    read_loads(orders);
    append(delays_, orders.delays);
    explain_delays(is_last);
    if (!is_last) gpus_.look(orders.progress, desk_);
  }
}

void SlowPoller::add_sample(const Snapshot& snapshot) {
  const bool is_steady = snapshot.trigger == SampleTrigger::CollectorSteady;
  std::vector<NativeFrame> frames = unwinder_.unwind(snapshot);
  if (snapshot.is_of_long_gap && !frames.empty()) frames.push_back(kKeepWholeStack);
  const reading::StackSample sample{.stack = is_steady ? desk_.define_if_room(frames) : desk_.define(frames),
                                    .trigger = static_cast<int64_t>(snapshot.trigger)};
  if (sample.stack != 0 || !is_steady)
    desk_.add(Reading::of(snapshot.time, snapshot.time, snapshot.thread, sample));
}

void SlowPoller::read_loads(const Orders& orders) {
  const Nanos now = monotonic_now();
  if (now < loads_due_at_) return;
  const Nanos before = own_processor_time();
  loads_.update(now, read_text("/proc/stat"), read_text("/proc/interrupts"));
  loads_due_at_ = now + std::max(rest_after(own_processor_time() - before), 250 * kMillisecond);
  for (const auto& [thread, cpu] : orders.cpus) {
    if (const std::optional<Reading> oddity = loads_.oddity(cpu, thread)) desk_.add(*oddity);
  }
}

void SlowPoller::explain_delays(bool is_last_chance) {
  if (delays_.empty()) return;
  if (std::ranges::any_of(delays_, &Delay::needs_rival)) {
    if (monotonic_now() < census_due_at_ && !is_last_chance) return;
    const std::unique_lock turn(census_turn, std::try_to_lock);
    if (!turn && !is_last_chance) return;
    const Nanos before = own_processor_time();
    census_.count(collector_task_);
    census_due_at_ =
        monotonic_now() + std::max(rest_after(own_processor_time() - before) / 2, 20 * kMillisecond);
  }
  std::map<int, NameId> masks;
  std::map<int, std::set<int>> pinnable;
  for (const Delay& delay : std::exchange(delays_, {})) {
    if (!masks.contains(delay.task)) {
      masks[delay.task] = desk_.define(allowed_cpus(delay.task));
      pinnable[delay.task] = pinnable_cpus("/proc/" + std::to_string(delay.task));
    }
    const std::optional<int> spare = loads_.spare(delay.cpu, pinnable[delay.task]);
    desk_.add(Reading::of(delay.start, delay.end, delay.thread,
                          reading::Placement{masks[delay.task], spare ? 1 : 0, spare.value_or(0)}));
    if (!delay.needs_rival) continue;
    const bool ours = own_turns_.explains(delay.cpu, delay.start, delay.end, delay.time);
    if (const std::optional<Task> rival =
            ours ? Task{getpid(), "coldtrace"} : census_.likely_rival(delay.cpu, delay.task, delay.time))
      desk_.add(
          Reading::of(delay.start, delay.end, delay.thread, describe_rival(*rival, pid_, false, desk_)));
  }
}

}  // namespace coldtrace
