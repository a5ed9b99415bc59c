#include "agent/plan/identity.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "agent/environment.h"
#include "agent/paths.h"
#include "agent/plan/binaries.h"
#include "common/cuda_variables.h"
#include "common/hash.h"

namespace coldtrace::agent::plan {
namespace {

bool is_noted = false;
bool is_forked = false;
bool is_spawned = false;
uint16_t arguments_digest = 0;  // So short that it cannot confirm a guess at a secret among them.
uint16_t variables_digest = 0;
Path script_path{};

uint64_t with_argument(uint64_t digest, std::string_view word) {
  return mix(digest + hash_bytes(word.data(), word.size()) + 1);
}

uint64_t with_variable(uint64_t digest, std::string_view entry) {
  return digest +
         (role_of_variable(entry) == VariableRole::Tied ? hash_bytes(entry.data(), entry.size()) : 0);
}

// Of the words in one of a process's files under /proc.
uint16_t digest_of_file(long pid, const char* name, size_t skipped,
                        uint64_t (*add)(uint64_t, std::string_view)) {
  static std::array<char, 128U << 10> buffer;
  std::array<char, 64> path{};
  snprintf(path.data(), path.size(), "/proc/%ld/%s", pid, name);
  uint64_t digest = 0;
  size_t index = 0;
  for (std::string_view rest = read_file(path.data(), buffer); !rest.empty(); ++index) {
    const size_t length = std::min(rest.find('\0'), rest.size());
    if (index >= skipped) digest = add(digest, {rest.data(), length});
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  return static_cast<uint16_t>(digest);
}

long parent_of(long pid) {
  std::array<char, 256> text{};
  snprintf(text.data(), text.size(), "/proc/%ld/stat", pid);
  const std::string_view stat = read_file(text.data(), text);
  const size_t name_end = stat.rfind(')');  // The state and the parent follow.
  long parent = 0;
  if (name_end + 4 < stat.size())
    std::from_chars(stat.data() + name_end + 4, stat.data() + stat.size(), parent);
  return parent;
}

// The program may change its working directory before the script is read.
void note_script(std::span<char* const> arguments) {
  const std::string_view script = python_script(arguments).path;
  if (script.empty()) return;
  Path folder{};
  const bool is_relative = script[0] != '/' && getcwd(folder.data(), folder.size()) != nullptr;
  if (snprintf(script_path.data(), script_path.size(), "%s%s%s", folder.data(), is_relative ? "/" : "",
               script.data()) >= static_cast<int>(script_path.size()))
    script_path = {};
}

// Reading a pipe would take the script from the interpreter.
uint32_t digest_of_script() {
  constexpr int kMaxPieces = 4096;
  struct stat status {};
  if (stat(script_path.data(), &status) != 0 || !S_ISREG(status.st_mode)) return 0;
  const int file = open(script_path.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  uint64_t digest = 0;
  std::array<char, 1024> piece;
  ssize_t size = 0;
  for (int count = 0; count < kMaxPieces && (size = read(file, piece.data(), piece.size())) > 0; ++count)
    digest = mix(digest + hash_bytes(piece.data(), size));
  close(file);
  return static_cast<uint32_t>(digest);
}

}  // namespace

void note_invocation(std::span<char* const> arguments) {
  if (arguments.empty()) return;
  uint64_t digest = 0;
  for (const std::string_view word : arguments.subspan(1)) {
    digest = with_argument(digest, word);
    is_spawned = is_spawned || word == "--multiprocessing-fork";
  }
  arguments_digest = static_cast<uint16_t>(digest);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    variables_digest = static_cast<uint16_t>(with_variable(variables_digest, *entry));
  note_script(arguments);
  is_noted = true;
}

void note_fork_in_child() { is_forked = true; }

bool is_worker() { return is_forked || is_spawned; }

bool has_ancestor_like_it() {
  constexpr int kMaxGenerations = 3;
  struct stat own {};
  if (stat("/proc/self/exe", &own) != 0) return false;
  long pid = getppid();
  for (int generation = 0; generation < kMaxGenerations && pid > 0; ++generation, pid = parent_of(pid)) {
    std::array<char, 64> path{};
    snprintf(path.data(), path.size(), "/proc/%ld/exe", pid);
    if (struct stat other{}; stat(path.data(), &other) == 0 && other.st_dev == own.st_dev &&
                             other.st_ino == own.st_ino &&
                             digest_of_file(pid, "cmdline", 1, with_argument) == arguments_digest &&
                             digest_of_file(pid, "environ", 0, with_variable) == variables_digest)
      return true;
  }
  return false;
}

Identity identity() {
  Identity text{};
  const std::optional<Binary> program = is_noted ? find_binary("") : std::nullopt;
  if (program) {
    snprintf(text.data(), text.size(), "%s %08" PRIx32 " %04x %04x %s", program->build_id.data(),
             digest_of_script(), arguments_digest, variables_digest, is_forked ? "forked" : "executed");
  }
  return text;
}

}  // namespace coldtrace::agent::plan
