#include "collector/events/batch.h"

namespace coldtrace {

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
  return found != sites.end() ? std::optional(found->second) : std::nullopt;
}

std::string ProcessInfo::fact(const std::string& key) const {
  const auto found = facts.find(key);
  return found != facts.end() ? found->second : std::string();
}

}  // namespace coldtrace
