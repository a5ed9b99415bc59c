#include "agent/opencl/kernels.h"

#include <sys/auxv.h>

#include <atomic>

#include "agent/recorder/definitions.h"
#include "common/hash.h"

namespace coldtrace::agent::opencl {
namespace {

constexpr auto kLoosely = std::memory_order_relaxed;

// Two kernels may share one, and then push each other out.
struct Known {
  std::atomic<uint64_t> seal;      // the handle ^ the identity, so that a torn pair matches nothing
  std::atomic<uint64_t> identity;  // the program's build << 32 | the name
  std::array<std::atomic<uint16_t>, 24> arguments;
};
std::array<Known, 4096> kernels;
std::array<std::atomic<uint32_t>, 4096> builds;
std::array<std::atomic<uint64_t>, 16384> launched;

Known& known_of(Word kernel) { return kernels[mix(kernel) % kernels.size()]; }

uint64_t identity_of(Word kernel, Known& known) {
  const uint64_t held = known.identity.load(kLoosely);
  if (known.seal.load(kLoosely) == (kernel ^ held)) return held;
  const Word program = ask<Word>(runtime.kernel_info, kernel, kKernelProgram);
  const auto name = ask<std::array<char, 2048>>(runtime.kernel_info, kernel, kKernelName);
  const uint64_t identity = mix(program + builds[mix(program) % builds.size()]) << 32 |
                            (name[0] != 0 ? define_name(name.data()) : 0);
  known.identity = identity;
  known.seal = kernel ^ identity;
  return identity;
}

// False also once there is no room.
bool is_new_launch(uint64_t key) {
  for (size_t step = 0; step < 16; ++step) {
    std::atomic<uint64_t>& slot = launched[(key + step) % launched.size()];
    uint64_t held = slot.load(kLoosely);
    if (held == 0 && slot.compare_exchange_strong(held, key)) return true;
    if (held == key) return false;
  }
  return false;
}

// A digest of the kernel's random bytes, which no trace holds.
uint64_t secret() { return hash_bytes(pointer_at<void>(getauxval(AT_RANDOM)), 16); }

}  // namespace

void note_build(Word program) { ++builds[mix(program) % builds.size()]; }

void note_new_kernel(Word kernel) {
  Known& known = known_of(kernel);
  known.seal.store(0, kLoosely);
  for (std::atomic<uint16_t>& argument : known.arguments) argument.store(0, kLoosely);
}

void note_argument(Word kernel, uint32_t index, size_t size, const void* value) {
  static std::atomic<uint64_t> salt{0};
  if (salt.load(kLoosely) == 0) salt = secret();
  Known& known = known_of(kernel);
  const uint64_t content = value != nullptr ? hash_bytes(value, size) : size;
  known.arguments[index % known.arguments.size()].store(mix(mix(content + index) ^ salt.load(kLoosely)),
                                                        kLoosely);
}

KernelLaunch note_launch(Word kernel, const std::array<uint32_t, 3>& group) {
  Known& known = known_of(kernel);
  const uint64_t identity = identity_of(kernel, known);
  uint16_t scalars = 0;
  for (const std::atomic<uint16_t>& argument : known.arguments) scalars += argument.load(kLoosely);
  return {static_cast<uint32_t>(identity), scalars,
          is_new_launch(mix(identity ^ hash_bytes(group.data(), sizeof group)) | 1ULL << 63)};
}

}  // namespace coldtrace::agent::opencl
