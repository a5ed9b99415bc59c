#pragma once

#include <span>
#include <string_view>

namespace coldtrace::agent {

// At most one of these is set.
struct PythonScript {
  std::string_view path;
  std::string_view module;
};
PythonScript python_script(std::span<char* const> arguments);
std::string_view program_name();

// Records the program's name, its script, the host, the user, and an allow-list of the environment.
void describe_environment();

// Notes whether the process holds a compiler of GPU code. For when it loads code that is in no binary.
void describe_compilers();

}  // namespace coldtrace::agent
