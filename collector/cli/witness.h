#pragma once

#include <sys/types.h>

#include "collector/host/descriptor.h"

namespace coldtrace {

// An idle child in our process group. Nothing in a signal says whether it went to the whole group, and so
// has reached the command already, but then the witness has it too.
class Witness {
 public:
  // The signals must be held off already.
  Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  bool also_got(int signal) const;

 private:
  Descriptor line_;
  pid_t pid_ = -1;
};

// Its argv[0], which a `pkill coldtrace` must not match.
inline constexpr const char* kWitnessName = "signal-witness";
int run_witness();

}  // namespace coldtrace
