// Holds a stack against the frameworks' paths.
#pragma once

#include <algorithm>

#include "collector/events/batch.h"
#include "collector/frameworks/framework.h"

namespace coldtrace {

inline bool passes(const Site& site, std::string_view path) {
  return std::ranges::any_of(site.via, [path](const std::string& entry) { return entry.starts_with(path); });
}

inline bool passes_any(const Site& site, Framework::Paths Framework::*paths) {
  return std::ranges::any_of(frameworks(), [&](const Framework& framework) {
    return std::ranges::any_of(framework.*paths, [&](std::string_view path) { return passes(site, path); });
  });
}

}  // namespace coldtrace
