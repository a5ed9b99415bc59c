#include "collector/frameworks/stack_role.h"

#include <algorithm>

#include "collector/events/base_name.h"
#include "collector/frameworks/paths.h"

namespace coldtrace {
namespace {

bool starts_with_any(std::string_view entry, const Framework::Paths& paths) {
  return std::ranges::any_of(paths, [entry](std::string_view path) { return entry.starts_with(path); });
}

std::string_view first_name(std::span<const std::string> via,
                            std::vector<Framework::Named> Framework::*names) {
  for (const Framework& framework : frameworks()) {
    for (const auto& [path, name] : framework.*names) {
      for (const std::string& entry : via) {
        const bool is_excepted =
            names == &Framework::compilers && starts_with_any(entry, framework.not_compilers);
        if (entry.starts_with(path) && !is_excepted) return name;
      }
    }
  }
  return {};
}

std::span<const std::string> inside_compiled_code(const Site& site) {
  return {site.via.begin(), std::ranges::find_if(site.via, [](const std::string& entry) {
            return std::ranges::any_of(frameworks(), [&](const Framework& framework) {
              return starts_with_any(entry, framework.runs_compiled_code);
            });
          })};
}

std::string imported_in(const Site& site) {
  if (!passes(site, "<frozen importlib")) return {};
  for (auto entry = site.via.rbegin(); entry != site.via.rend(); ++entry) {
    const size_t slash = entry->find('/');
    if (slash != std::string::npos && slash > 0 && !entry->starts_with("importlib/"))
      return entry->substr(0, slash);
  }
  return std::string(kSomeModule);
}

bool is_named_in(std::string_view kernel, std::vector<std::string_view> Framework::*parts) {
  return std::ranges::any_of(frameworks(), [&](const Framework& framework) {
    return std::ranges::any_of(framework.*parts,
                               [kernel](std::string_view part) { return kernel.find(part) != kernel.npos; });
  });
}

}  // namespace

std::string_view innermost_python(const Site& site) {
  const auto entry =
      std::ranges::find_if(site.via, [](const std::string& one) { return one.ends_with(".py"); });
  return entry != site.via.end() ? *entry : std::string_view();
}

StackRole role_of(const Site* site) {
  if (site == nullptr || site->via.empty()) return {};
  const std::string_view tuner =
      passes_any(*site, &Framework::benchmarks) ? first_name(site->via, &Framework::tuners) : "";
  StackRole role{.compiler = first_name(inside_compiled_code(*site), &Framework::compilers),
                 .library = first_name(site->via, &Framework::gpu_libraries),
                 .library_compiles = passes_any(*site, &Framework::compiling_libraries),
                 .tuning = !tuner.empty(),
                 .opens_library = passes_any(*site, &Framework::opens_library),
                 .imported = imported_in(*site),
                 .is_operator = passes_any(*site, &Framework::imported_operators),
                 .loads_data = loads_data(site),
                 .compiles_on_workers = passes_any(*site, &Framework::compiles_on_workers)};
  if (role.compiler.empty()) role.compiler = tuner;
  role.may_tune = role.tuning || !role.library.empty();
  for (const Framework& framework : frameworks()) {
    role.awaits_backward_pass |= starts_with_any(site->via.front(), framework.awaits_backward_pass);
    if (starts_with_any(innermost_python(*site), framework.times_own_work)) continue;
    role.may_tune |= !framework.in_operator.empty() &&
                     std::ranges::all_of(framework.in_operator,
                                         [site](std::string_view path) { return passes(*site, path); });
  }
  return role;
}

StartRole start_role_of(const Site* site) {
  if (site == nullptr) return {};
  const StackRole role = role_of(site);
  // A compiler's files are also in the stack while they are imported, and a module's own work is not
  // bytecode's.
  const auto is_uncached = [&](bool by_python) {
    return std::ranges::any_of(site->via, [&](const std::string& entry) {
      return entry.starts_with("<frozen") == by_python &&
             std::ranges::any_of(frameworks(), [&](const Framework& framework) {
               return starts_with_any(entry, framework.uncached_work);
             });
    });
  };
  if (!role.imported.empty()) return {Activity::Importing, role.imported, is_uncached(true)};
  if (role.tuning) return {Activity::Autotuning, std::string(role.compiler)};
  if (!role.compiler.empty()) return {Activity::Compiling, std::string(role.compiler), is_uncached(false)};
  if (passes_any(*site, &Framework::reads_weights)) return {Activity::Reading};
  return {passes_any(*site, &Framework::joins_peers) ? Activity::JoiningPeers : Activity::Working};
}

bool loads_data(const Site* site) { return site != nullptr && passes_any(*site, &Framework::loads_data); }

bool restarts_workers(const Site* site) {
  return loads_data(site) && passes_any(*site, &Framework::restarts_workers);
}

bool prepares_batch(const Site* site) {
  return site != nullptr && passes_any(*site, &Framework::prepares_batch);
}

const Dialect* dialect_at(const Site* site) {
  if (site == nullptr) return nullptr;
  for (auto entry = site->via.rbegin(); entry != site->via.rend(); ++entry) {
    for (const Framework& framework : frameworks()) {
      if (starts_with_any(*entry, framework.shown_by)) return &framework.dialect;
    }
  }
  return nullptr;
}

const Dialect* main_dialect(const Definitions& definitions) {
  std::map<const Dialect*, size_t> stacks;
  for (const auto& [id, site] : definitions.sites) {
    if (const Dialect* dialect = dialect_at(&site)) ++stacks[dialect];
  }
  const auto most = std::ranges::max_element(stacks, {}, [](const auto& entry) { return entry.second; });
  return most != stacks.end() ? most->first : nullptr;
}

std::string_view fix_for_fetches_in(const Site* site) {
  return site != nullptr ? first_name(site->via, &Framework::fetches_values) : "";
}

const CompilerFixes* fixes_for_compiler(std::string_view compiler) {
  for (const Framework& framework : frameworks()) {
    for (const CompilerFixes& fixes : framework.compiler_fixes) {
      if (fixes.compiler == compiler) return &fixes;
    }
  }
  return nullptr;
}

std::vector<const CompilerCache*> compiler_caches() {
  std::vector<const CompilerCache*> caches;
  for (const Framework& framework : frameworks()) {
    if (framework.cache) caches.push_back(&*framework.cache);
  }
  return caches;
}

const CompilerCache* cache_of_compiler(std::string_view compiler) {
  const std::vector<const CompilerCache*> caches = compiler_caches();
  const auto found = std::ranges::find(caches, compiler, &CompilerCache::compiler);
  return found != caches.end() ? *found : nullptr;
}

bool waits_for_child(const Site* site) {
  return site != nullptr && passes_any(*site, &Framework::waits_for_child);
}

bool is_driver_compiler(const Site* site) {
  return site != nullptr && passes_any(*site, &Framework::compiles_for_driver);
}

std::string_view library_of(const std::string& path) {
  const std::string name = base_name(path);
  return first_name({&name, 1}, &Framework::gpu_libraries);
}

bool is_collective(std::string_view kernel) { return is_named_in(kernel, &Framework::collective_kernels); }

bool is_library_kernel(std::string_view kernel) { return is_named_in(kernel, &Framework::library_kernels); }

bool may_be_same_statement(const Site* left, const Site* right) {
  if (!has_place(left) || !has_place(right)) return true;
  return left->line == right->line && left->offset == right->offset && left->file == right->file;
}

}  // namespace coldtrace
