#include "collector/host/gpu_watch.h"

#include <algorithm>

namespace coldtrace {

namespace {

std::shared_ptr<Nvml> shared_nvml() {
  static auto& latest = *new std::weak_ptr<Nvml>;  // The poller's thread may outlive any static.
  std::shared_ptr<Nvml> nvml = latest.lock();
  if (nvml == nullptr) latest = nvml = std::make_shared<Nvml>();
  return nvml;
}

std::optional<host_sample::GpuState> recent_clocks(const Nvml& nvml, uint32_t device,
                                                   const std::string& address) {
  static auto& answers = *new std::map<std::string, std::pair<Nanos, std::optional<host_sample::GpuState>>>;
  if (answers.size() > 1024) answers.clear();
  auto& [read_at, state] = answers[address];
  if (monotonic_now() > read_at + 150 * kMillisecond) {
    state = nvml.clocks_of(device, address);
    read_at = monotonic_now();
  }
  if (state) state->device = device;
  return state;
}

}  // namespace

bool is_desktop_gpu(const Device& device) {
  return std::ranges::any_of(
      std::array{"GeForce", "RTX", "Quadro", "TITAN", "NVIDIA T", "GB10"},
      [&](const char* family) { return device.name.find(family) != std::string::npos; });
}

bool GpuWatch::is_due(const Progress& progress, Nanos now) {
  if (progress.devices.empty()) return false;
  if (first_context_at_ == 0) first_context_at_ = now;
  if (now > paced_at_ + 150 * kMillisecond) {
    pace_ = static_cast<double>(progress.events - std::exchange(events_, progress.events)) /
            static_cast<double>(now - std::exchange(paced_at_, now));
  }
  // The second in between keeps a stall that a query caused from bringing on the next.
  if (progress.has_desktop_gpu && progress.last_slow_wait_at < std::max(asked_at_ + kSecond, now - kSecond))
    return false;
  // Opening NVML would add to the cold start that we are there to measure.
  if (!nvml_)
    return now > progress.last_cold_call_at + 300 * kMillisecond || now > first_context_at_ + 10 * kSecond;
  const bool changed = pace_ > 1.4 * pace_when_asked_ || pace_when_asked_ > 1.4 * pace_;
  return nvml_->trouble().empty() && now > asked_at_ + (changed ? 1 : 5) * kSecond;
}

bool GpuWatch::are_clocks_due(const Progress& progress, Nanos now) const {
  return nvml_ && nvml_->trouble().empty() && !progress.has_desktop_gpu &&
         progress.last_call_at > clocks_read_at_ && now > clocks_read_at_ + 200 * kMillisecond;
}

void GpuWatch::look(const Progress& progress, HostBuffer& buffer) {
  const Nanos start = monotonic_now();
  const bool counts_processes = is_due(progress, start);
  if (!counts_processes && !are_clocks_due(progress, start)) return;
  if (nvml_ == nullptr) nvml_ = shared_nvml();
  const Nvml& nvml = *nvml_;
  const std::string loss = "a GPU's clocks and its other processes are not known, since ";
  if (!nvml.trouble().empty()) return buffer.lack("nvml", loss + nvml.trouble());
  for (const auto& [device, address] : progress.devices) {
    if (counts_processes) processes_[device] = nvml.count_processes(address);
    if (std::optional<host_sample::GpuState> state = recent_clocks(nvml, device, address)) {
      state->processes = processes_[device];
      const Nanos now = monotonic_now();
      buffer.add(HostSample::of(now, now, 0, *state));
    } else {
      buffer.lack("nvml", loss + "NVML does not list the GPU; check nvidia-smi");
    }
  }
  clocks_read_at_ = monotonic_now();
  buffer.add(HostSample::of(start, clocks_read_at_, 0, host_sample::GpuQuery{}));
  if (!counts_processes) return;
  asked_at_ = clocks_read_at_;
  pace_when_asked_ = pace_;
}

}  // namespace coldtrace
