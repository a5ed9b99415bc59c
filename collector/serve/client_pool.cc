#include "collector/serve/client_pool.h"

#include "collector/host/own_turn.h"

namespace coldtrace {
namespace {

constexpr unsigned kMinWorkers = 2;
constexpr unsigned kMaxWorkers = 8;
constexpr Nanos kScanInterval = 10 * kMillisecond;
// The rings hold what the fastest program emits in that time.
constexpr Nanos kIdleScanInterval = 50 * kMillisecond;
constexpr Nanos kRoundsForHelp = 5;
constexpr Nanos kLongWait = 20 * kMillisecond;

}  // namespace

ClientPool::ClientPool() {
  const unsigned count = std::clamp(std::thread::hardware_concurrency() / 4, kMinWorkers, kMaxWorkers);
  while (workers_.size() < count) workers_.emplace_back([this] { work(); });
}

ClientPool::~ClientPool() {
  const std::lock_guard lock(mutex_);
  must_end_ = true;
  woken_.notify_all();
}

void ClientPool::add(std::unique_ptr<Client> client) {
  const std::lock_guard lock(mutex_);
  const uint32_t user = client->owner().user;
  entries_.push_back({std::move(client), user});
  scan_at_ = 0;
  woken_.notify_one();
}

size_t ClientPool::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

size_t ClientPool::count_of(uint32_t user) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(entries_, user, &Entry::user);
}

std::set<int> ClientPool::cpus_in_use() const {
  const std::lock_guard lock(mutex_);
  std::set<int> cpus;
  for (const Entry& entry : entries_) cpus.insert(entry.cpus.begin(), entry.cpus.end());
  return cpus;
}

void ClientPool::scan(Nanos now) {
  bool has_active = must_end_;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (!entry->is_taken && (entry->client->is_due(now) || must_end_)) {
      has_active = has_active || entry->client->is_active(now);
      entry->is_taken = true;
      due_.emplace_back(entry, now);
    } else {
      has_active = has_active || entry->is_taken || entry->client->is_active(now);
    }
  }
  scan_interval_ = has_active ? kScanInterval : kIdleScanInterval;
  scan_at_ = now + scan_interval_;
}

void ClientPool::run(Entries::iterator entry, std::unique_lock<std::mutex>& lock) {
  const bool must_end = must_end_;
  lock.unlock();
  const OwnTurn turn;
  const bool goes_on = entry->client->take_turn(must_end);
  if (!goes_on) entry->client.reset();
  lock.lock();
  if (!goes_on) {
    entries_.erase(entry);
    if (must_end_) woken_.notify_all();
    return;
  }
  entry->is_taken = false;
  if (const Nanos now = monotonic_now(); now > entry->cpus_at + kSecond) {
    entry->cpus = entry->client->cpus();
    entry->cpus_at = now;
  }
}

void ClientPool::work() {
  std::unique_lock lock(mutex_);
  while (!must_end_ || !entries_.empty()) {
    const Nanos now = monotonic_now();
    if (now >= scan_at_) scan(now);
    if (!due_.empty()) {
      const auto [entry, since] = due_.front();
      due_.pop_front();
      if (!due_.empty() && now > since + kLongWait) woken_.notify_one();
      run(entry, lock);
    } else if (has_timekeeper_) {
      woken_.wait_for(lock, std::chrono::nanoseconds(kRoundsForHelp * scan_interval_));
    } else {
      has_timekeeper_ = true;
      woken_.wait_for(lock, std::chrono::nanoseconds(scan_at_ - now));
      has_timekeeper_ = false;
    }
  }
}

}  // namespace coldtrace
