// Repeats in a sequence of units, each of which has a `key`.
#pragma once

#include <algorithm>
#include <vector>

#include "collector/analysis/key.h"

namespace coldtrace {

// A sequence that repeats this often is the loop, if what lies around it comes only a few times.
inline constexpr size_t kManyRepeats = 64;

// How many units from the front follow a cycle of `length`, looking no further than `limit`.
template <typename Units>
size_t run_length(const Units& units, size_t length, size_t limit) {
  limit = std::min(limit, units.size());
  size_t end = std::min(length, limit);
  while (end < limit && units[end].key == units[end - length].key) ++end;
  return end;
}

// True if the middle of the first `length` units is a short cycle that comes very many times.
template <typename Units>
bool is_mostly_inner_loop(const Units& units, size_t length) {
  const auto quarter = static_cast<ptrdiff_t>(length / 4);
  const Units middle(units.begin() + quarter, units.begin() + 3 * quarter);
  for (size_t inner = 1; inner * kManyRepeats <= length; ++inner) {
    if (run_length(middle, inner, middle.size()) == middle.size()) return true;
  }
  return false;
}

template <typename Units>
bool starts_with(const Units& units, const std::vector<Key>& cycle) {
  return !cycle.empty() && units.size() >= cycle.size() &&
         std::equal(cycle.begin(), cycle.end(), units.begin(),
                    [](Key key, const auto& unit) { return key == unit.key; });
}

// A library picks its kernels by size, so a few segments of a long group may differ from step to step.
inline size_t leeway_of(size_t length) { return length / 5; }

template <typename Units>
bool starts_much_like(const Units& units, const std::vector<Key>& cycle, size_t from = 0) {
  if (cycle.empty() || units.size() < from + cycle.size()) return false;
  size_t differences = 0;
  for (size_t index = 0; index < cycle.size(); ++index)
    differences += units[from + index].key != cycle[index] ? 1 : 0;
  return differences <= leeway_of(cycle.size());
}

// True if, even with leeway, it cannot be taken for a shorter cycle or matched out of phase.
inline bool is_distinctive(const std::vector<Key>& cycle) {
  for (size_t shift = 1; shift < cycle.size(); ++shift) {
    size_t differences = 0;
    for (size_t index = 0; index < cycle.size(); ++index)
      differences += cycle[index] != cycle[(index + shift) % cycle.size()] ? 1 : 0;
    if (differences <= 2 * leeway_of(cycle.size())) return false;
  }
  return leeway_of(cycle.size()) > 0;
}

// A loop that fetches its loss every twentieth step repeats after twenty, but that is not its step.
template <typename Units>
bool is_loop_with_an_extra(const Units& units, size_t length) {
  constexpr size_t kFewestTurns = 6;
  for (size_t extra = 1; 4 * extra <= length; ++extra) {
    const Units rest(units.begin() + static_cast<ptrdiff_t>(extra),
                     units.begin() + static_cast<ptrdiff_t>(length));
    for (size_t inner = 1; inner * kFewestTurns <= rest.size(); ++inner) {
      if (4 * run_length(rest, inner, rest.size()) >= 3 * length &&
          std::any_of(rest.begin(), rest.begin() + static_cast<ptrdiff_t>(inner),
                      [](const auto& unit) { return unit.is_kernel; }))
        return true;
    }
  }
  return false;
}

template <typename Units>
void remember_cycle(const Units& units, size_t length, std::vector<Key>& cycle) {
  cycle.clear();
  for (size_t index = 0; index < length; ++index) cycle.push_back(units[index].key);
}

}  // namespace coldtrace
