#pragma once

#include <condition_variable>
#include <list>

#include "collector/serve/client.h"

namespace coldtrace {

// Gives each client its turns, on a fixed number of threads. One thread does all the work while it keeps up,
// and the others step in behind a long turn.
class ClientPool {
 public:
  ClientPool();
  ClientPool(const ClientPool&) = delete;
  ClientPool& operator=(const ClientPool&) = delete;
  // Reviews what each client has sent, and lets it go.
  ~ClientPool();

  void add(std::unique_ptr<Client> client);
  size_t size() const;
  size_t count_of(uint32_t user) const;
  // Those on which the clients' GPU threads have lately run.
  std::set<int> cpus_in_use() const;

 private:
  struct Entry {
    std::unique_ptr<Client> client;
    uint32_t user = 0;
    bool is_taken = false;  // by the queue or a thread
    std::set<int> cpus;
    Nanos cpus_at = 0;
  };
  using Entries = std::list<Entry>;

  void work();
  void scan(Nanos now);
  void run(Entries::iterator entry, std::unique_lock<std::mutex>& lock);

  mutable std::mutex mutex_;
  std::condition_variable woken_;
  Entries entries_;
  std::deque<std::pair<Entries::iterator, Nanos>> due_;  // and since when
  Nanos scan_at_ = 0;
  Nanos scan_interval_ = 0;
  bool has_timekeeper_ = false;
  bool must_end_ = false;
  std::vector<std::jthread> workers_;
};

}  // namespace coldtrace
