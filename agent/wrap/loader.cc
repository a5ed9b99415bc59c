#include "agent/wrap/loader.h"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstdio>
#include <cstring>

#include "agent/driver.h"
#include "agent/processor.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names for where this library's code lies.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], __etext[];

namespace coldtrace::agent {
namespace {

void* find_in(const char* library_path, const char* symbol) {
  void* library = library_path[0] != '\0' ? real_dlopen(library_path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void* found = library != nullptr ? real_dlsym(library, symbol) : nullptr;
  return is_ours(found) ? nullptr : found;
}

}  // namespace

// Found on demand: other libraries' constructors may run before ours.
void* next_dlsym() {
  static std::atomic<void*> found{nullptr};
  if (found == nullptr) found = dlvsym(RTLD_NEXT, "dlsym", kFirstGlibcVersion);
  return found;
}

void* next_dlopen() {
  static std::atomic<void*> found{nullptr};
  if (found == nullptr) found = real_dlsym(RTLD_NEXT, "dlopen");
  return found;
}

void* real_dlsym(void* handle, const char* name) {
  void* symbol = reinterpret_cast<decltype(&dlsym)>(next_dlsym())(handle, name);
  asm volatile("" ::: "memory");  // No tail call: RTLD_NEXT must count from this library.
  return symbol;
}

void* real_dlopen(const char* path, int flags) {
  return reinterpret_cast<decltype(&dlopen)>(next_dlopen())(path, flags);
}

Path find_loaded(const char* part) {
  struct Search {
    const char* part;
    Path found;
  } search{part, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* binary, size_t /*size*/, void* data) {
        auto& search = *static_cast<Search*>(data);
        if (std::strstr(binary->dlpi_name, search.part) == nullptr) return 0;
        snprintf(search.found.data(), search.found.size(), "%s", binary->dlpi_name);
        return 1;
      },
      &search);
  return search.found;
}

uint64_t binaries_ever_loaded() {
  uint64_t count = 0;
  const auto read = [](dl_phdr_info* binary, size_t /*size*/, void* data) {
    *static_cast<uint64_t*>(data) = binary->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(read, &count);
  return count;
}

void* find_visible(const char* symbol, const void* caller) {
  Dl_info library{};
  const char* callers_path = caller != nullptr && dladdr(caller, &library) != 0 ? library.dli_fname : "";
  // A process may hold two versions of CUPTI, and each caller must get the one that it was built for.
  void* found = is_cupti(symbol) ? find_in(callers_path, symbol) : nullptr;
  if (found == nullptr) found = real_dlsym(RTLD_NEXT, symbol);
  return found != nullptr ? found : find_in(callers_path, symbol);
}

void* find_original(const char* symbol, const void* caller) {
  void* found = find_visible(symbol, caller);
  const char* library = is_cupti(symbol) ? "/libcupti" : symbol[1] == 'l' ? "/libOpenCL" : nullptr;
  if (found == nullptr)
    found = library != nullptr ? find_in(find_loaded(library).data(), symbol) : find_in_driver(symbol);
  if (found != nullptr) dlerror();
  return found;
}

void* keep_loaded(const void* address) {
  Dl_info holder{};
  return dladdr(address, &holder) != 0 ? real_dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

bool is_ours(const void* address) { return address >= __ehdr_start && address < __etext; }

}  // namespace coldtrace::agent
