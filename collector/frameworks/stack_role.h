#pragma once

#include "collector/events/batch.h"
#include "collector/frameworks/framework.h"

namespace coldtrace {

// What the libraries and Python files on the way to a call say of the work behind it.
struct StackRole {
  std::string_view compiler;      // that is at work, such as "Triton"
  std::string_view library;       // the GPU library that made the call, such as "cuBLAS"
  bool library_compiles = false;  // the code that this part of it loads was made just now
  bool tuning = false;            // an autotuner is at work
  bool may_tune = false;          // if the call times a kernel, that is not the program's own idea
  bool opens_library = false;     // Python is in the middle of loading one
  std::string imported;           // the package that Python is importing
  bool is_operator = false;  // An imported trace shows the call, and the gap before it, inside one operator.
  bool awaits_backward_pass = false;
  bool loads_data = false;
  bool compiles_on_workers = false;

  std::string_view owner() const { return compiler.empty() ? library : compiler; }
};

// Null stands for no stack.
StackRole role_of(const Site* site);
// The same as role_of(site).loads_data, and quicker.
bool loads_data(const Site* site);
bool restarts_workers(const Site* site);
bool prepares_batch(const Site* site);
bool waits_for_child(const Site* site);
// True inside a native compiler of GPU code.
bool is_driver_compiler(const Site* site);

struct StartRole {
  Activity activity = Activity::Working;
  std::string name;  // of the package or the compiler
  bool is_uncached = false;
  bool operator==(const StartRole&) const = default;
};
// Working, unless the stack shows something else.
StartRole start_role_of(const Site* site);

// That of the framework which the program called there; null if the stack shows none.
const Dialect* dialect_at(const Site* site);
// That of the framework which most of a process's stacks show; likewise.
const Dialect* main_dialect(const Definitions& definitions);
// Empty unless it is a framework that fetches values from the GPU there, and can be kept from it.
std::string_view fix_for_fetches_in(const Site* site);
// Null for a compiler of which nothing is known.
const CompilerFixes* fixes_for_compiler(std::string_view compiler);

std::vector<const CompilerCache*> compiler_caches();
// Null if it has none.
const CompilerCache* cache_of_compiler(std::string_view compiler);

// Empty if the stack passes through no Python file.
std::string_view innermost_python(const Site& site);

// "cuFFT" for a path of that library; empty for any other binary.
std::string_view library_of(const std::string& path);

// True for a kernel that cannot end before every rank has joined it.
bool is_collective(std::string_view kernel);

bool is_library_kernel(std::string_view kernel);

// Of the name of something that was opened or imported.
inline bool is_python_package(std::string_view library) {
  return !library.empty() && library.find(".so") == std::string_view::npos;
}

// Stands for what is imported, where that has no name.
inline constexpr std::string_view kSomeModule = "a module";

inline bool has_place(const Site* site) { return site != nullptr && !site->file.empty(); }

// False if both have a known place, and those differ.
bool may_be_same_statement(const Site* left, const Site* right);

}  // namespace coldtrace
