#include "collector/report/placement_remedies.h"

#include <fmt/ranges.h>

#include <numeric>
#include <sstream>

#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

// All the ranks of a job run the same code, so a number in a fix would send them all to one place.
bool is_rank(const Finding& finding, const ProcessInfo& info) {
  return finding.spread || !info.fact("RANK").empty() || !info.fact("LOCAL_RANK").empty();
}

// What CUDA_VISIBLE_DEVICES calls each of the process's GPUs; empty if the trace does not tell.
std::vector<std::string> visible_names(const ProcessInfo& info) {
  const bool lists_opencl_devices = !info.fact("opencl").empty() && !info.only_probed_opencl();
  if (lists_opencl_devices) return {};
  std::string setting = info.fact("CUDA_VISIBLE_DEVICES");
  std::erase(setting, ' ');
  std::vector<std::string> names;
  std::istringstream list(setting);
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  if (setting.empty()) {
    for (const Device& device : info.devices) names.push_back(std::to_string(device.ordinal));
  }
  // Otherwise the variable was changed after the driver had read it, or the driver refused a part of it.
  return names.size() == info.devices.size() ? names : std::vector<std::string>();
}

std::string hide_others(const std::set<uint32_t>& used, const ProcessInfo& info) {
  const std::vector<std::string> names = visible_names(info);
  if (*used.rbegin() >= names.size()) return {};
  std::vector<std::string> kept;
  kept.reserve(used.size());
  for (const uint32_t device : used) kept.push_back(names[device]);
  std::string text = fmt::format(
      " The driver started {} GPUs and the program used {}. If it never needs the rest, {} "
      "CUDA_VISIBLE_DEVICES={} to skip them.",
      names.size(), used.size(),
      info.fact("CUDA_VISIBLE_DEVICES").empty() ? "start it with"
                                                : "narrow the list that it is given, in this run to",
      shell_word(fmt::format("{}", fmt::join(kept, ","))));
  if (*used.rbegin() < used.size()) return text;
  std::vector<uint32_t> renumbered(used.size());
  std::iota(renumbered.begin(), renumbered.end(), 0);
  return text + fmt::format(" It must then ask for GPU {} in place of {}.", fmt::join(renumbered, ", "),
                            fmt::join(used, ", "));
}

}  // namespace

std::string preemption_remedy(const Finding& finding, const NamedEvidence& evidence,
                              const ProcessInfo& info) {
  const Evidence& clues = evidence.clues;
  const std::string how =
      " Call sched_setaffinity in that thread, after it has started any threads or processes, since they "
      "would inherit the pin.";
  if (clues.rival && clues.rival->is_own != 0)
    return "start fewer other threads (OMP_NUM_THREADS), or pin this thread to a core that they do not use." +
           how;
  if (is_rank(finding, info))
    return "pin this thread alone to an idle core, a different one in each rank." + how;
  // No real-time policy: CUDA's waits spin, so the kernel would throttle the thread for 50 ms a second.
  if (!clues.placement || clues.placement->has_spare == 0) {
    return "move other work off one core, and pin this thread alone to it." + how +
           " Or run the program under nice -n -10, which needs CAP_SYS_NICE and slows the other work.";
  }
  const bool is_pinned = clues.cpu && evidence.allowed_cpus == std::to_string(*clues.cpu);
  return fmt::format("pin this thread alone to a core that nothing else needs{}; CPU {} was mostly idle.{}",
                     is_pinned ? fmt::format(", in place of its pin to CPU {}", *clues.cpu) : "",
                     clues.placement->spare, how);
}

std::string unused_gpu_advice(const Finding& finding, const ProcessSummary& process) {
  const ProcessInfo& info = process.info;
  const std::set<uint32_t> with_context = info.devices_with_context();
  const std::set<uint32_t>& used = process.devices_used.empty() ? with_context : process.devices_used;
  // Other profilers do not record CUDA_VISIBLE_DEVICES, so their GPU 0 may be any of the machine's.
  if (info.is_imported() || used.empty() || used.size() >= info.devices.size()) return {};
  std::string text;
  for (const uint32_t device : with_context) {
    if (!used.contains(device) && text.empty())
      text = fmt::format(" GPU {} got a context, which takes time and memory, and no work.", device);
  }
  return is_rank(finding, info) ? text : text + hide_others(used, info);
}

}  // namespace coldtrace
