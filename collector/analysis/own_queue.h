#pragma once

#include <set>

#include "collector/analysis/link.h"
#include "collector/analysis/process_context.h"

namespace coldtrace {

// What one thread has asked of the device.
struct OwnQueue {
  std::set<uint32_t> devices;
  uint64_t outstanding = 0;  // submissions since it last waited
  Load load;                 // likewise
  Nanos ends_at = 0;         // on the device; 0 if it has no work with device times
  Nanos last_wait_end = 0;

  // How long the GPU had nothing to do. A wait may be for any device's work, but a stall starves the
  // device that the thread feeds.
  Nanos exposed_time(const ProcessContext& process, Interval interval, bool on_any_device) const {
    const bool own_device = !on_any_device && devices.size() == 1;
    return interval.length() -
           (own_device ? process.busy_by_device.at(*devices.begin()) : process.device_busy).covered(interval);
  }
};

}  // namespace coldtrace
