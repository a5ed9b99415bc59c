#pragma once

#include "collector/ingest/poll_schedule.h"
#include "collector/ingest/traced_process.h"
#include "collector/serve/live_analysis.h"

namespace coldtrace {

// One process that the service watches. One thread at a time may use it.
class Client {
 public:
  Client(Descriptor connection, AgentLink link, Owner owner, Symbolizer& symbolizer,
         const ServiceParts& service);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // It is cheap. Call it every few milliseconds while `is_active`, and otherwise many times a second.
  bool is_due(Nanos now);
  bool is_active(Nanos now) const { return schedule_.is_active(now) || process_.awaits_details(); }
  // Reads and judges what has come. With `must_end`, it lets the process go. False once there is no more.
  bool take_turn(bool must_end);

  const Owner& owner() const { return owner_; }
  std::set<int> cpus() const { return process_.cpus(); }

 private:
  void read(bool must_end);

  Descriptor connection_;  // The agent seeks another collector when this closes.
  Owner owner_;
  FindingsStore& findings_store_;
  bool death_may_go_unseen_;
  std::string program_;
  TracedProcess process_;
  LiveAnalysis analysis_;
  PollSchedule schedule_;
  bool must_poll_ = true;
  // On a busy host a turn can take seconds. What the process does meanwhile is unread, and is no silence.
  Nanos known_until_ = 0;
  Nanos renewed_at_ = monotonic_now();
};

}  // namespace coldtrace
