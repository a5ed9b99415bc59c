// The lines that apply the kept fixes, each quoted as its file's syntax wants.
#pragma once

#include "collector/fix/fix_result.h"

namespace coldtrace {

struct Deployment {
  std::string name;
  std::string title;
  std::vector<std::string> lines;
};

// For a shell, a Dockerfile and a systemd unit; none if nothing is kept.
std::vector<Deployment> deployments_of(const FixResult& result);

}  // namespace coldtrace
