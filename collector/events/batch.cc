#include "collector/events/batch.h"

#include <algorithm>
#include <charconv>

#include "common/job_variables.h"

namespace coldtrace {
namespace {

std::optional<uint32_t> whole_number(const std::string& text) {
  uint32_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

}  // namespace

void Definitions::add(const Definitions& more) {
  names.insert(more.names.begin(), more.names.end());
  sites.insert(more.sites.begin(), more.sites.end());
}

std::string Definitions::name(NameId id) const {
  const auto found = names.find(id);
  return found != names.end() ? found->second : std::string();
}

std::optional<Site> Definitions::site(StackId id) const {
  const auto found = sites.find(id);
  if (found == sites.end() || found->second.file.empty()) return std::nullopt;
  Site site = found->second;
  if (is_anonymous_function(site.function)) site.function.clear();
  return site;
}

const Site* Definitions::find_site(StackId id) const {
  const auto found = id != 0 ? sites.find(id) : sites.end();
  return found != sites.end() ? &found->second : nullptr;
}

std::string Definitions::phase(StackId id) const {
  const Site* found = find_site(id);
  return found != nullptr ? found->phase : std::string();
}

std::string Definitions::call_name(NameId api, StackId stack) const {
  const auto found = sites.find(stack);
  const std::string seen = name(api);
  const bool told = found != sites.end() && !found->second.runtime_call.empty() && !seen.starts_with("cuda");
  return told ? found->second.runtime_call : seen;
}

std::set<uint32_t> ProcessInfo::devices_with_context() const {
  std::set<uint32_t> ordinals;
  for (const Device& device : devices) {
    if (facts.contains(context_fact(device.ordinal))) ordinals.insert(device.ordinal);
  }
  return ordinals;
}

void Batch::catch_up_with(const Batch& later) {
  process = later.process;
  complete_until = later.complete_until;
  status = later.status;
  definitions.add(later.definitions);
  if (later.info) info = later.info;
}

Nanos ProcessInfo::time_of_day(Nanos time) const {
  return std::clamp<Nanos>(started_at_realtime, 0, 4 * kLatestTime) + time - started_at;
}

void ProcessStatus::keep_only_long_calls(Nanos now) {
  std::erase_if(in_flight, [now](const CallInFlight& call) { return call.since + kSecond > now; });
}

const Launcher* ProcessInfo::launcher() const {
  // A batch script has Slurm's rank 0, though it is no task of a step.
  const auto* found = std::ranges::find_if(kLaunchers, [this](const Launcher& one) {
    return facts.contains(std::string(one.rank)) &&
           (&one == kLaunchers.data() || facts.contains(std::string(one.size)));
  });
  return found != kLaunchers.end() ? found : nullptr;
}

std::string ProcessInfo::rank() const {
  return fact(std::string(launcher() != nullptr ? launcher()->rank : kCommunicatorRank));
}

std::optional<uint32_t> rank_of(const ProcessInfo& info) { return whole_number(info.rank()); }

std::optional<uint32_t> job_size_of(const ProcessInfo& info) {
  return info.launcher() != nullptr ? whole_number(info.fact(std::string(info.launcher()->size)))
                                    : std::nullopt;
}

std::string ProcessInfo::fact(const std::string& key) const {
  const auto found = facts.find(key);
  return found != facts.end() ? found->second : std::string();
}

}  // namespace coldtrace
