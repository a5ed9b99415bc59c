#pragma once

#include <span>
#include <unordered_map>

#include "collector/analysis/model/unit.h"

namespace coldtrace {

// Gloo and MPI wait for other ranks on the host, which only stack samples show. Few gaps have any, so the
// rest take the share that the samples at the same place in the step have.
class PeerWaits {
 public:
  void take(std::span<Unit> steps);

 private:
  std::unordered_map<Key, PeerSamples> by_position_;
};

}  // namespace coldtrace
