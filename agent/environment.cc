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
#include "common/job_variables.h"

namespace coldtrace::agent {
namespace {

// Traces get passed around, and any other variable may hold a secret.
constexpr auto kRecordedVariables = std::to_array<std::string_view>(
    {"CUDA_MODULE_", "CUDA_CACHE_",
     "CUDA_FORCE_PTX_JIT=", "CUDA_DISABLE_PTX_JIT=", "CUDA_VISIBLE_DEVICES=", "CUDA_LAUNCH_BLOCKING=",

     "TRITON_CACHE_DIR=", "TORCHINDUCTOR_CACHE_DIR=", "CUPY_CACHE_DIR=", "JAX_COMPILATION_CACHE_DIR=",
     "PYTORCH_CUDA_ALLOC_CONF=", "PYTORCH_ALLOC_CONF=", "LOCAL_RANK="});

// Every other argument stays out of the trace.
void describe_script() {
  std::array<char, 4096> text{};
  std::array<char*, 64> words{};
  size_t count = 0;
  const size_t size = read_file("/proc/self/cmdline", text).size();
  for (size_t at = 0; at < size && count < words.size(); at += std::strlen(&text[at]) + 1)
    words[count++] = &text[at];
  const auto [path, module] = python_script({words.data(), count});
  if (!path.empty() || !module.empty()) define_fact("script", path.empty() ? module : base_name(path));
}

// Whether the driver can keep what it compiles from PTX, and has kept anything before.
void describe_jit_cache() {
  // This runs once, perhaps on a small stack.
  static std::array<char, PATH_MAX> path;
  const char* given = getenv("CUDA_CACHE_PATH");
  const char* home = getenv("HOME");
  if (given == nullptr && home == nullptr) return define_fact("jit-cache-state", "homeless");
  snprintf(path.data(), path.size(), given != nullptr ? "%s" : "%s/.nv/ComputeCache",
           given != nullptr ? given : home);
  define_fact("jit-cache", path.data());

  static std::array<char, PATH_MAX + 8> index;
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

// A server that retitles itself can put anything after its name.
std::string_view program_name() {
  const std::string_view title = program_invocation_short_name;
  return {title.data(), std::min(title.find(": "), title.size())};
}

PythonScript python_script(std::span<char* const> arguments) {
  for (size_t index = 1; index < arguments.size() && program_name().starts_with("python"); ++index) {
    const std::string_view word = arguments[index];
    if (word == "-m") return {.module = index + 1 < arguments.size() ? arguments[index + 1] : ""};
    if (word == "-W" || word == "-X") {
      ++index;
    } else if (!word.starts_with('-')) {
      return {.path = word};
    } else if (word == "-" || word.find_first_of("cm") != std::string_view::npos) {
      break;  // What follows is code or the program's own arguments.
    }
  }
  return {};
}

void describe_compilers() {
  static std::atomic<bool> found{false};
  for (const char* compiler : {"libnvrtc", "libnvJitLink", "libnvvm"}) {
    if (found || !is_loaded(compiler)) continue;
    found = true;
    define_fact("compiler", compiler);
  }
}

void describe_environment() {
  define_fact("program", program_name());
  if (program_name().starts_with("python")) describe_script();

  std::array<char, 256> text{};
  if (gethostname(text.data(), text.size() - 1) == 0) define_fact("host", text.data());
  snprintf(text.data(), text.size(), "%u", geteuid());
  define_fact("uid", text.data());

  describe_jit_cache();

  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (is_job_variable(variable) ||
        std::ranges::any_of(kRecordedVariables, [&](auto prefix) { return variable.starts_with(prefix); })) {
      define(ring::DefinitionKind::Fact, variable.data(), variable.size());
    }
  }
}

}  // namespace coldtrace::agent
