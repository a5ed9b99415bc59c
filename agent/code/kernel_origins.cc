#include "agent/code/kernel_origins.h"

#include <mutex>

#include "agent/code/callers_code.h"
#include "agent/code/cubin.h"
#include "agent/code/fat_binary.h"
#include "agent/code/fixed_storage.h"
#include "agent/code/layout_index.h"
#include "agent/plan/binaries.h"
#include "agent/process_guards.h"

namespace coldtrace::agent::code {
namespace {

// Of a module or a library, or of a kernel in one.
struct Origin {
  CodeId code;      // 0 if its load was not seen, as the runtime of CUDA 11 loads by a private interface
  uintptr_t image;  // if that is part of a binary, and so can be read when it is first needed
  const char* name;
  size_t name_size;
};

class Lock {
 public:
  void lock() { pthread_mutex_lock(&mutex_); }
  void unlock() { pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

Lock lock;
FixedMap<Origin, 131'072> origins;
FixedArena<char, 16U << 20> names;
uint64_t loads = 0;

Bytes code_at(uintptr_t image) {
  const auto* start = reinterpret_cast<const uint8_t*>(image);
  const Bytes fat_binary = fat_binary_at(start);
  return fat_binary.empty() ? Bytes(start, size_of_cubin(start)) : fat_binary;
}

uint64_t handle_at(uint64_t address) { return *reinterpret_cast<const uint64_t*>(address); }

Origin origin_or_none(uint64_t handle) {
  const Origin* origin = origins.find(handle);
  return origin != nullptr ? *origin : Origin{};
}

void note_lookup(uint64_t kernel, uint64_t module, std::string_view name) {
  Origin origin = origin_or_none(module);
  // Some programs look a kernel up in every step.
  const Origin before = origin_or_none(kernel);
  origin.name = std::string_view(before.name, before.name_size) == name ? before.name : names.copy(name);
  origin.name_size = origin.name != nullptr ? name.size() : 0;
  origins.put(kernel, origin);
}

}  // namespace

void note_call(const TracedCall& call, const CallFrame& frame) {
  const KeepErrno keep;
  const auto& words = frame.in_registers;
  // Before the lock: a library's constructor may load code while it holds the loader's own.
  const bool is_constant = call.arguments == Arguments::Image && plan::binary_of_image(words[1]);
  const std::lock_guard guard(lock);
  if (call.arguments == Arguments::Image || call.arguments == Arguments::Path) {
    // The program may free its buffer as soon as the call returns.
    const CodeId code = ++loads;
    if (call.arguments == Arguments::Image && !is_constant) index_code(code, code_at(words[1]));
    origins.put(handle_at(words[0]), {code, is_constant ? words[1] : 0});
  } else if (call.arguments == Arguments::Lookup) {
    note_lookup(handle_at(words[0]), words[1], reinterpret_cast<const char*>(words[2]));
  } else if (call.arguments == Arguments::Alias) {
    origins.put(handle_at(words[0]), origin_or_none(words[1]));
  } else if (Origin* unloaded = call.arguments == Arguments::Unload ? origins.find(words[0]) : nullptr) {
    *unloaded = {};
  }
}

KernelOrigin origin_of(const void* function) {
  const KeepErrno keep;
  lock.lock();
  const Origin origin = origin_or_none(reinterpret_cast<uintptr_t>(function));
  lock.unlock();
  if (origin.name == nullptr) return {};
  // The runtime's kernels are in the binary that launches them. Its address stands for it.
  const Bytes code = origin.code == 0                                           ? fat_binaries_of_caller()
                     : origin.image != 0 && plan::binary_of_image(origin.image) ? code_at(origin.image)
                                                                                : Bytes();
  const CodeId id =
      origin.code != 0 ? origin.code : mix(reinterpret_cast<uintptr_t>(code.data())) + code.size();
  const std::string_view name(origin.name, origin.name_size);
  const std::lock_guard guard(lock);
  if (!code.empty()) index_code(id, code);
  return {name, indexed_layout(id, name)};
}

}  // namespace coldtrace::agent::code
