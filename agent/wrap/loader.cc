// Decides where the trampolines go. Nearly every call in a process passes straight through.
#include "agent/wrap/loader.h"

#include <dlfcn.h>

#include <atomic>

#include "agent/driver.h"
#include "agent/wrap/driver_hooks.h"

namespace coldtrace::agent {
namespace {

struct Route {
  void* jump_to;
  void* result;
};

// Found on demand: other libraries' constructors may run before ours.
void* next_dlsym() {
  static std::atomic<void*> found{nullptr};
  if (found == nullptr) found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  return found;
}

void* next_dlopen() {
  static std::atomic<void*> found{nullptr};
  if (found == nullptr) found = real_dlsym(RTLD_NEXT, "dlopen");
  return found;
}

Route route_driver_symbol(void* handle, const char* name, const DriverHook& hook) {
  const bool by_scope = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
  void* found = by_scope ? nullptr : real_dlsym(handle, name);
  if (by_scope || found == hook.exported) {
    // Our export must not make a missing driver look present. This failure also sets dlerror.
    if (find_in_driver(name) == nullptr) return {nullptr, real_dlsym(RTLD_NEXT, name)};
    return {next_dlsym(), nullptr};
  }
  return {nullptr, found != nullptr ? hook.wrap(found) : nullptr};
}

}  // namespace

void* real_dlsym(void* handle, const char* name) {
  void* symbol = reinterpret_cast<decltype(&dlsym)>(next_dlsym())(handle, name);
  asm volatile("" ::: "memory");  // No tail call: RTLD_NEXT must count from this library.
  return symbol;
}

void* real_dlopen(const char* path, int flags) {
  return reinterpret_cast<decltype(&dlopen)>(next_dlopen())(path, flags);
}

extern "C" Route coldtrace_route_dlsym(void* handle, const char* name) {
  const DriverHook* hook = name != nullptr ? find_driver_hook(name) : nullptr;
  return hook != nullptr ? route_driver_symbol(handle, name, *hook) : Route{next_dlsym(), nullptr};
}

// Only watches: loading the driver is the first part of the first call's cost.
extern "C" Route coldtrace_route_dlopen(const char* path, int flags) {
  if (path != nullptr && (flags & RTLD_NOLOAD) == 0 && same_text(path, kDriverLibrary)) note_driver_sought();
  return {next_dlopen(), nullptr};
}

}  // namespace coldtrace::agent
