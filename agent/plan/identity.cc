#include "agent/plan/identity.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "agent/environment.h"
#include "agent/plan/binaries.h"
#include "common/hash.h"

namespace coldtrace::agent::plan {
namespace {

constexpr std::array<std::string_view, 5> kTiedVariables = {
    "CUDA_", "LOCAL_RANK=", "OMPI_COMM_WORLD_LOCAL_RANK=", "MPI_LOCALRANKID=", "SLURM_LOCALID="};
// These change how fast code loads, and not what is loaded where.
constexpr std::array<std::string_view, 2> kFreeVariables = {"CUDA_CACHE_", "CUDA_MODULE_"};

bool is_noted = false;
bool is_forked = false;
bool is_spawned = false;
uint16_t arguments_digest = 0;  // So short that it cannot confirm a guess at a secret among them.
uint16_t variables_digest = 0;
Path script_path{};

bool starts_with_any(std::string_view text, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [text](std::string_view prefix) { return text.starts_with(prefix); });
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
  constexpr int kMaxPieces = 1024;
  struct stat status {};
  if (stat(script_path.data(), &status) != 0 || !S_ISREG(status.st_mode)) return 0;
  const int file = open(script_path.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  uint64_t digest = 0;
  std::array<char, 4096> piece;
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
    digest = mix(digest + hash_bytes(word.data(), word.size()) + 1);
    is_spawned = is_spawned || word == "--multiprocessing-fork";
  }
  arguments_digest = static_cast<uint16_t>(digest);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (starts_with_any(*entry, kTiedVariables) && !starts_with_any(*entry, kFreeVariables))
      variables_digest += static_cast<uint16_t>(hash_bytes(*entry, std::strlen(*entry)));
  }
  note_script(arguments);
  is_noted = true;
}

void note_fork_in_child() { is_forked = true; }

bool is_worker() { return is_forked || is_spawned; }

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
