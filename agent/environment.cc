#include "agent/environment.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "agent/paths.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/stacks.h"

namespace coldtrace::agent {
namespace {

// Traces get passed around, and any other variable may hold a secret.
constexpr std::array<std::string_view, 14> kRecordedVariables = {"CUDA_MODULE_",
                                                                 "CUDA_CACHE_",
                                                                 "CUDA_FORCE_PTX_JIT=",
                                                                 "CUDA_DISABLE_PTX_JIT=",
                                                                 "CUDA_VISIBLE_DEVICES=",
                                                                 "CUDA_LAUNCH_BLOCKING=",
                                                                 "RANK=",
                                                                 "TRITON_CACHE_DIR=",
                                                                 "TORCHINDUCTOR_CACHE_DIR=",
                                                                 "CUPY_CACHE_DIR=",
                                                                 "JAX_COMPILATION_CACHE_DIR=",
                                                                 "PYTORCH_CUDA_ALLOC_CONF=",
                                                                 "PYTORCH_ALLOC_CONF=",
                                                                 "LOCAL_RANK="};

// The script or module that Python runs. Every other argument stays out of the trace.
std::string_view python_script(std::string_view command_line) {
  const auto next = [&command_line] {
    const std::string_view word(command_line.data(), std::min(command_line.find('\0'), command_line.size()));
    command_line.remove_prefix(std::min(word.size() + 1, command_line.size()));
    return word;
  };
  next();
  while (!command_line.empty()) {
    const std::string_view word = next();
    if (word == "-m") return next();
    if (word == "-W" || word == "-X") {
      next();
    } else if (!word.starts_with('-')) {
      return base_name(word);
    } else if (word == "-" || word.find_first_of("cm") != std::string_view::npos) {
      break;  // What follows is code or the program's own arguments.
    }
  }
  return {};
}

void describe_script() {
  std::array<char, 4096> text{};
  const std::string_view script = python_script(read_file("/proc/self/cmdline", text));
  if (!script.empty()) define_fact("script", script);
}

// Whether the driver can keep what it compiles from PTX, and has kept anything before.
void describe_jit_cache() {
  std::array<char, PATH_MAX> path{};
  const char* given = getenv("CUDA_CACHE_PATH");
  const char* home = getenv("HOME");
  if (given == nullptr && home == nullptr) return define_fact("jit-cache-state", "homeless");
  snprintf(path.data(), path.size(), given != nullptr ? "%s" : "%s/.nv/ComputeCache",
           given != nullptr ? given : home);
  define_fact("jit-cache", path.data());

  std::array<char, PATH_MAX + 8> index{};
  snprintf(index.data(), index.size(), "%s/index", path.data());
  struct stat status {};
  const bool filled = stat(index.data(), &status) == 0 && status.st_size > 0;
  // The driver makes the folders that are missing.
  while (stat(path.data(), &status) != 0 && errno == ENOENT && std::strrchr(path.data(), '/') > path.data())
    *std::strrchr(path.data(), '/') = '\0';
  if (stat(path.data(), &status) != 0 && errno == ENOENT)
    snprintf(path.data(), path.size(), path[0] == '/' ? "/" : ".");
  const bool writable =
      stat(path.data(), &status) == 0 && S_ISDIR(status.st_mode) && eaccess(path.data(), W_OK | X_OK) == 0;
  define_fact("jit-cache-state", !writable ? "unwritable" : filled ? "filled" : "empty");
}

}  // namespace

void describe_compilers() {
  static std::atomic<bool> found{false};
  for (const char* compiler : {"libnvrtc", "libnvJitLink", "libnvvm"}) {
    if (found || !is_loaded(compiler)) continue;
    found = true;
    define_fact("compiler", compiler);
  }
}

void describe_environment() {
  // A server that retitles itself can put anything after its name.
  const std::string_view title = program_invocation_short_name;
  const std::string_view program(title.data(), std::min(title.find(": "), title.size()));
  define_fact("program", program);
  if (program.starts_with("python")) describe_script();

  std::array<char, 256> text{};
  if (gethostname(text.data(), text.size() - 1) == 0) define_fact("host", text.data());
  snprintf(text.data(), text.size(), "%u", geteuid());
  define_fact("uid", text.data());

  describe_jit_cache();

  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (std::ranges::any_of(kRecordedVariables, [&](auto prefix) { return variable.starts_with(prefix); })) {
      define(ring::DefinitionKind::Fact, variable.data(), variable.size());
    }
  }
}

}  // namespace coldtrace::agent
