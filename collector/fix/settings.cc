#include "collector/fix/settings.h"

#include <pwd.h>
#include <spdlog/fmt/fmt.h>
#include <unistd.h>

#include <cstring>

#include "collector/frameworks/stack_role.h"
#include "collector/report/plain_text.h"
#include "common/cuda_variables.h"

namespace coldtrace {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxCacheBytes = 4'000'000'000;
constexpr CompilerCache kJitCache{
    .variable = "CUDA_CACHE_PATH", .folder_name = "cuda", .usual_place = "{home}/.nv/ComputeCache"};

std::string inherited(std::string_view variable) {
  const char* value = std::getenv(std::string(variable).c_str());
  return value != nullptr ? value : "";
}

// As Python's getpass finds it.
std::string user_name() {
  for (const char* variable : {"LOGNAME", "USER", "LNAME", "USERNAME"}) {
    if (!inherited(variable).empty()) return inherited(variable);
  }
  const passwd* user = getpwuid(getuid());
  return user != nullptr ? user->pw_name : "uid_" + std::to_string(getuid());
}

// Empty if it has none.
fs::path place_of_cache(const CompilerCache& cache) {
  if (std::string given = inherited(cache.variable); !given.empty()) return given;
  std::error_code ignored;
  return fmt::format(fmt::runtime(cache.usual_place), fmt::arg("home", inherited("HOME")),
                     fmt::arg("tmp", fs::temp_directory_path(ignored).string()),
                     fmt::arg("user", user_name()));
}

// Calls `visit` for each plain file that can be listed. A link is followed to its file, so that no copy leads
// back.
void for_each_cached_file(const fs::path& folder, auto visit) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    if (std::error_code ignored; entry->is_regular_file(ignored) && access(entry->path().c_str(), R_OK) == 0)
      visit(*entry);
  }
}

// A cache may go by the files' dates.
void copy_cache(const fs::path& from, const fs::path& to) {
  for_each_cached_file(from, [&](const fs::directory_entry& file) {
    const fs::path copy = to / file.path().lexically_relative(from);
    fs::create_directories(copy.parent_path());
    // Another program may be using the cache, and remove a file meanwhile.
    std::error_code error;
    if (fs::copy_file(file, copy, fs::copy_options::skip_existing, error))
      fs::last_write_time(copy, file.last_write_time(error), error);
    if (error && error != std::errc::no_such_file_or_directory)
      throw fs::filesystem_error("cannot copy a cache", file, copy, error);
  });
}

std::vector<const CompilerCache*> caches_of(const StartFix& fix) {
  return fix.kind == StartFix::Kind::JitCache ? std::vector{&kJitCache} : fix.caches;
}

}  // namespace

Variables variables_of(const StartFix& fix, const FixFolder& folder) {
  Variables variables;
  for (const CompilerCache* cache : caches_of(fix)) {
    variables[std::string(cache->variable)] = folder.caches() / cache->folder_name;
    if (!cache->keeps_all.empty()) variables[std::string(cache->keeps_all)] = "0";
  }
  using enum StartFix::Kind;
  if (fix.kind == Bytecode) {
    variables["PYTHONPYCACHEPREFIX"] = folder.caches() / "bytecode";
    if (!inherited("PYTHONDONTWRITEBYTECODE").empty()) variables["PYTHONDONTWRITEBYTECODE"] = "";
  }
  if (fix.kind == JitCache && !inherited("CUDA_CACHE_DISABLE").empty()) variables["CUDA_CACHE_DISABLE"] = "0";
  if (fix.kind == Plan) variables["COLDTRACE_PLAN"] = folder.plan();
  if (fix.kind == LazyLoading || fix.kind == EagerLoading)
    variables["CUDA_MODULE_LOADING"] = fix.kind == LazyLoading ? "LAZY" : "EAGER";
  if (fix.kind == ExpandableSegments) {
    const char* name =
        inherited("PYTORCH_ALLOC_CONF").empty() ? "PYTORCH_CUDA_ALLOC_CONF" : "PYTORCH_ALLOC_CONF";
    variables[name] = inherited(name) + (inherited(name).empty() ? "" : ",") + "expandable_segments:True";
  }
  return variables;
}

Variables tied_variables() {
  Variables tied;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (role_of_variable(name) == VariableRole::Tied) tied[name] = inherited(name);
  }
  return tied;
}

std::vector<fs::path> files_of(const StartFix& fix, const FixFolder& folder) {
  if (fix.kind == StartFix::Kind::Plan) return {folder.plan()};
  if (fix.kind == StartFix::Kind::Bytecode) return {folder.caches() / "bytecode"};
  std::vector<fs::path> files;
  for (const CompilerCache* cache : caches_of(fix)) files.push_back(folder.caches() / cache->folder_name);
  return files;
}

FoundCaches::FoundCaches() {
  std::vector<const CompilerCache*> caches = compiler_caches();
  caches.push_back(&kJitCache);
  for (const CompilerCache* cache : caches) {
    const fs::path place = place_of_cache(*cache);
    if (place.empty() && cache->is_off_by_default) continue;
    Found& one =
        found_.emplace_back(Found{std::string(cache->variable), std::string(cache->folder_name), {place}});
    // Until its variable is set, a compiler that uses this one keeps that cache inside its own.
    for (const CompilerCache* outer : caches) {
      if (!outer->uses.empty() && outer->uses == cache->compiler && inherited(cache->variable).empty())
        one.sources.push_back(place_of_cache(*outer) / outer->inner_folder);
    }
    uint64_t bytes = 0;
    for_each_cached_file(place, [&](const fs::directory_entry& file) {
      std::error_code error;
      const uint64_t size = file.file_size(error);
      bytes += error ? 0 : size;
      if (bytes <= kMaxCacheBytes) return;
      throw std::runtime_error(
          fmt::format("the cache in {} is over {}, which is too much to copy for each run; set {} to a "
                      "smaller or empty folder",
                      place.string(), format_bytes(kMaxCacheBytes), one.variable));
    });
  }
}

Variables FoundCaches::fresh_copy(const FixFolder& folder, Variables applied) const {
  fs::remove_all(folder.scratch());
  for (const Found& one : found_) {
    const fs::path copy = folder.scratch() / one.folder_name;
    if (!applied.try_emplace(one.variable, copy).second) continue;
    fs::create_directories(copy);
    for (const fs::path& source : one.sources) copy_cache(source, copy);
  }
  // Bytecode lies beside its sources, where it is left as it is.
  if (!applied.contains("PYTHONPYCACHEPREFIX")) applied["PYTHONDONTWRITEBYTECODE"] = "1";
  return applied;
}

}  // namespace coldtrace
