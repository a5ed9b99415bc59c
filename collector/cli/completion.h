#pragma once

#include <string>
#include <vector>

namespace coldtrace {

struct VerbSyntax {
  struct Option {
    std::vector<std::string> names;  // with their dashes
    std::string help;
    bool takes_value = false;
    std::vector<std::string> choices;
  };

  std::string name;
  std::string help;
  std::vector<Option> options;
};

// `shell` is bash, zsh or fish.
std::string completion_script(const std::string& shell, const std::vector<VerbSyntax>& verbs);

}  // namespace coldtrace
