#pragma once

#include <string>

#include "collector/analysis/findings.h"

namespace coldtrace {

struct TextOptions {
  bool all = false;  // or else about one screen
  bool colour = false;
  std::vector<std::string> paths;  // of the traces, for the closing hint
};

std::string text_report(const Report& report, const TextOptions& options);

}  // namespace coldtrace
