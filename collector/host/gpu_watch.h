#pragma once

#include <memory>

#include "collector/events/batch.h"
#include "collector/host/host_buffer.h"
#include "collector/host/nvml.h"

namespace coldtrace {

// How far a process has got.
struct Progress {
  uint64_t events = 0;
  Nanos last_cold_call_at = 0;
  Nanos last_slow_wait_at = 0;
  bool has_desktop_gpu = false;
  Nanos last_call_at = 0;
  std::map<uint32_t, std::string> devices;  // the PCI address of each that has a context
};

// Workstation and laptop GPUs count too.
bool is_desktop_gpu(const Device& device);

// Asks NVML about a process's GPUs: about their processes every few seconds, or sooner when the process
// changes pace, and about their clocks several times a second while it is at work. Queries are reported to
// stall desktop GPUs, so there it asks only after the program has stalled anyway.
class GpuWatch {
 public:
  // Call it from one thread for all processes, since they share NVML and its answers.
  void look(const Progress& progress, HostBuffer& buffer);
  bool has_asked() const { return nvml_ != nullptr; }

 private:
  bool is_due(const Progress& progress, Nanos now);
  bool are_clocks_due(const Progress& progress, Nanos now) const;

  std::shared_ptr<Nvml> nvml_;
  std::map<uint32_t, int64_t> processes_;  // of each device
  Nanos clocks_read_at_ = 0;
  Nanos first_context_at_ = 0;
  Nanos asked_at_ = 0;
  Nanos paced_at_ = 0;
  uint64_t events_ = 0;
  double pace_ = 0;
  double pace_when_asked_ = 0;
};

}  // namespace coldtrace
