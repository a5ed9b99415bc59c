// Loaded by programs/uses_loader.cc.
#include <dlfcn.h>

extern "C" void* find_next(const char* name) {
  void* volatile found = dlsym(RTLD_NEXT, name);  // volatile, or it would be a tail call
  return found;
}
