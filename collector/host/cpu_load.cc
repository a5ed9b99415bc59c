#include "collector/host/cpu_load.h"

#include <sched.h>

#include <algorithm>

namespace coldtrace {
namespace {

std::map<int, int64_t> interrupts_by_cpu(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, "\n");
  if (lines.empty()) return {};
  const std::vector<std::string_view> cpus = split(lines[0]);
  std::vector<int64_t> sums(cpus.size());
  for (size_t row = 1; row < lines.size(); ++row) {
    const std::vector<std::string_view> words = split(lines[row]);
    for (size_t column = 0; column < cpus.size() && words.size() > cpus.size(); ++column)
      sums[column] += number_in(words[column + 1]);
  }
  std::map<int, int64_t> counts;
  for (size_t column = 0; column < cpus.size(); ++column) {
    if (cpus[column].starts_with("CPU"))
      counts[static_cast<int>(number_in(cpus[column].substr(3)))] = sums[column];
  }
  return counts;
}

}  // namespace

void CpuLoads::update(Nanos now, std::string_view stat, std::string_view interrupts) {
  enum Field { kIdle = 4, kHard = 6, kSoft = 7, kStolen = 8 };
  const Nanos tick = kSecond / sysconf(_SC_CLK_TCK);
  previous_at_ = std::exchange(updated_at_, now);
  std::map<int, int64_t> counts = interrupts_by_cpu(interrupts);
  for (const std::string_view line : split(stat, "\n")) {
    if (!line.starts_with("cpu") || line.starts_with("cpu ")) continue;
    const std::vector<std::string_view> fields = split(line);
    if (fields.size() <= kStolen) continue;
    const auto number = static_cast<int>(number_in(fields[0].substr(3)));
    const Load total{tick * number_in(fields[kIdle]), tick * number_in(fields[kStolen]),
                     tick * (number_in(fields[kHard]) + number_in(fields[kSoft])), counts[number]};
    const auto [entry, is_new] = cpus_.try_emplace(number, Cpu{total});
    if (is_new) continue;
    Cpu& cpu = entry->second;
    const auto rise = [&](int64_t Load::*field) {
      return std::max<int64_t>(total.*field - cpu.total.*field, 0);
    };
    cpu.recent = {rise(&Load::idle), rise(&Load::stolen), rise(&Load::in_interrupts),
                  rise(&Load::interrupts)};
    cpu.total = total;
    // It falls at once and rises slowly, so that a storm does not become usual.
    const double rate = static_cast<double>(cpu.recent.interrupts) / static_cast<double>(now - previous_at_);
    cpu.usual_rate = std::min(rate, 0.9 * cpu.usual_rate.value_or(rate) + 0.1 * rate);
  }
}

std::optional<HostSample> CpuLoads::oddity(int cpu, ThreadId thread) const {
  const auto found = cpus_.find(cpu);
  if (found == cpus_.end()) return std::nullopt;
  const Load& load = found->second.recent;
  if (load.stolen + load.in_interrupts == 0) return std::nullopt;
  const double usual = found->second.usual_rate.value_or(0) * static_cast<double>(updated_at_ - previous_at_);
  return HostSample::of(previous_at_, updated_at_, thread,
                        host_sample::CpuLoad{cpu, load.stolen, load.in_interrupts, load.interrupts,
                                             static_cast<int64_t>(usual)});
}

std::optional<int> CpuLoads::spare(int besides, const std::set<int>& among) const {
  std::optional<int> best;
  Nanos most_idle = (updated_at_ - previous_at_) / 2;
  // The last of equals, because low numbers get most of the system's chores.
  for (const auto& [number, cpu] : cpus_) {
    if (number == besides || !among.contains(number) || cpu.recent.idle < most_idle) continue;
    best = number;
    most_idle = cpu.recent.idle;
  }
  return best;
}

std::string allowed_cpus(int task) {
  const std::string status = read_text("/proc/" + std::to_string(task) + "/status");
  const std::vector<std::string_view> words = split(labelled(status, "Cpus_allowed_list:"));
  return words.empty() ? std::string() : std::string(words[0]);
}

}  // namespace coldtrace
