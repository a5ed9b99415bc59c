#pragma once

#include <unordered_map>

#include "collector/analysis/model/unit.h"

namespace coldtrace {

// A step's first submission and its work, with the pause that came before.
struct Waking {
  Place place;
  Nanos at = 0;
  Nanos pause = 0;
  Nanos call = 0;       // how long the submission took
  Nanos device = 0;     // how late the work started, and how much longer than usual it ran
  Nanos usual_run = 0;  // of the work
  Nanos length = 0;     // of all of it
};

// What steps cost as a function of the pause before them.
class WakeCurves {
 public:
  struct Bucket {
    uint64_t count = 0;
    Nanos first_at = 0;
    std::vector<Waking> samples;  // spread over the run
  };
  using Curve = std::map<int, Bucket>;  // by the pause's power of two; 0 for none to speak of

  void add(const Unit& step);
  // By the kind of first submission.
  const std::map<Key, Curve>& curves() const { return curves_; }

 private:
  std::map<Key, Curve> curves_;
};

}  // namespace coldtrace
