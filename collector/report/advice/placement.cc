// Fixes that name a CPU or a GPU.
#include <fmt/ranges.h>

#include <numeric>
#include <sstream>

#include "collector/report/advice/advisor.h"
#include "collector/report/plain_text.h"

namespace coldtrace::advice {
namespace {

// All the ranks of a job run the same code, so a number in a fix would send them all to one place.
bool is_rank(const Finding& finding, const ProcessInfo& info) {
  return finding.spread || !info.rank().empty() || !info.fact("LOCAL_RANK").empty();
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

std::optional<Fix> hide_others(const std::set<uint32_t>& used, const ProcessInfo& info) {
  const std::vector<std::string> names = visible_names(info);
  if (*used.rbegin() >= names.size()) return std::nullopt;
  std::vector<std::string> kept;
  kept.reserve(used.size());
  for (const uint32_t device : used) kept.push_back(names[device]);
  std::vector<uint32_t> renumbered(used.size());
  std::iota(renumbered.begin(), renumbered.end(), 0);
  const std::string renumbering = fmt::format("It must then ask for GPU {} in place of {}.",
                                              fmt::join(renumbered, ", "), fmt::join(used, ", "));
  return Fix("hide-unused-gpus", std::nullopt,
             {{"gpus", shell_word(fmt::format("{}", fmt::join(kept, ",")))},
              {"renumbering", *used.rbegin() < used.size() ? "" : renumbering}});
}

}  // namespace

// No real-time policy: CUDA's waits spin, so the kernel would throttle the thread for 50 ms a second.
Fix for_preemption(const Subject& given, const NamedEvidence& evidence) {
  const Evidence& observed = evidence.observed;
  const auto to = [&](std::string core) {
    return Fix("pin-thread", given.cost(), {{"core", std::move(core)}});
  };
  if (observed.preemptor && observed.preemptor->is_own != 0)
    return to("a core that the program's other threads are kept off");
  if (is_rank(given.finding, given.process.info)) return to("an idle core, a different one in each rank");
  if (!observed.placement || observed.placement->has_spare == 0)
    return to("a core that other work has been moved off");
  const bool is_pinned = observed.cpu && evidence.allowed_cpus == std::to_string(*observed.cpu);
  Fix fix = to(fmt::format("a core that nothing else needs{}; CPU {} was mostly idle",
                           is_pinned ? fmt::format(", in place of its pin to CPU {}", *observed.cpu) : "",
                           observed.placement->spare));
  fix.parameters["cpu"] = std::to_string(observed.placement->spare);
  return fix;
}

Fixes for_unused_gpus(const Subject& given) {
  const ProcessInfo& info = given.process.info;
  const std::set<uint32_t> with_context = info.devices_with_context();
  const std::set<uint32_t>& used =
      given.process.devices_used.empty() ? with_context : given.process.devices_used;
  // Other profilers do not record CUDA_VISIBLE_DEVICES, so their GPU 0 may be any of the machine's.
  if (info.is_imported() || used.empty() || used.size() >= info.devices.size()) return {};
  Fixes fixes;
  const auto idle =
      std::ranges::find_if(with_context, [&](uint32_t device) { return !used.contains(device); });
  if (idle != with_context.end())
    fixes.push_back({"drop-unused-context", std::nullopt, {{"gpu", std::to_string(*idle)}}});
  if (const std::optional<Fix> hide = is_rank(given.finding, info) ? std::nullopt : hide_others(used, info))
    fixes.push_back(*hide);
  return fixes;
}

}  // namespace coldtrace::advice
