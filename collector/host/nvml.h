#pragma once

#include <optional>
#include <string>

#include "collector/events/host_samples.h"

namespace coldtrace {

// NVIDIA's management library, loaded at run time. Any call into it can hold up a running program, and
// while it is open the driver stays warm, which can hide a cold start.
class Nvml {
 public:
  Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  // Why it cannot be used, and the fix; empty if it can.
  const std::string& trouble() const { return trouble_; }

  // "off" if any GPU of this machine is out of persistence mode, "on" if none is, and empty if unknown.
  std::string persistence_mode() const;
  // Without its processes, which take longer to count.
  std::optional<host_sample::GpuState> clocks_of(uint32_t device, const std::string& pci_address) const;
  // Only their number: in a container, their pids are not ours. 0 if NVML does not list them.
  int64_t count_processes(const std::string& pci_address) const;
  // True if that GPU had nothing to do for some of the last moments.
  bool has_idled(const std::string& pci_address) const;

 private:
  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const;

  void* library_ = nullptr;
  std::string trouble_;
};

}  // namespace coldtrace
