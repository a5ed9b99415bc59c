// What the agent remembers about each kernel handle.
#pragma once

#include <span>

#include "proto/ring.h"

namespace coldtrace::agent {

// A launch that the driver has accepted, so that its arguments are known to be readable.
struct AcceptedLaunch {
  void* function = nullptr;
  ring::DefinitionId name = 0;  // 0 to have the driver asked
  void* context = nullptr;
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t shared_bytes = 0;
  void** parameters = nullptr;
  void** extra = nullptr;
  uint64_t stream = 0;
};

inline constexpr size_t kMaxParameters = 512;

struct Parameter {
  uint16_t offset;
  uint16_t size;
  bool operator==(const Parameter&) const = default;
};

// What launches have shown of a large struct among a kernel's arguments.
struct KnownWords {
  static constexpr uint32_t kFewestBytes = 256;
  static constexpr size_t kMax = 32;  // cuBLAS repeats its three pointers in 17 places.

  uint16_t bytes;  // in whole words
  std::atomic<uint8_t> count{0};
  std::atomic<bool> growing{false};
  std::array<uint16_t, kMax> places{};                    // of the words that have been pointers
  std::array<std::atomic<uint64_t>, 64> clean_digests{};  // of the words that were none
  std::array<uint64_t, kMax> weights{};
};

struct Kernel {
  void* function;
  void* context;
  ring::DefinitionId name;
  bool layout_known;
  std::span<const Parameter> parameters;
  std::atomic<uint32_t> checked_in_epoch;
  uint32_t large_parameter = UINT32_MAX;  // the largest, if it has known words
  KnownWords* known_words = nullptr;
  mutable std::atomic<uint64_t> misalignments_seen{0};  // a bit for each alignment and size of grid
};

// Null if the handle is new, or may have been reused since it was last seen.
[[gnu::noinline]] const Kernel* find_kernel(const AcceptedLaunch& launch);
// True if an earlier answer of that, which may be null, is the one for this launch too.
bool is_current(const Kernel* kernel, const AcceptedLaunch& launch);

struct LearnedKernel {
  const Kernel* kernel;  // null if there is no room left
  bool first;
};

// Asks the driver. Only for after a launch: asked before, the query would load the kernel and hide
// the stall.
[[gnu::cold, gnu::noinline]] LearnedKernel learn_kernel(const AcceptedLaunch& launch);

// Makes the next misaligned launch of each kernel take a stack again.
void forget_misalignments();

void note_context(void* context);
// The driver is asked only once the program has had more than one.
void* current_context();

// Call when code is unloaded. A stale layout would have us read past a new kernel's arguments.
void distrust_kernel_handles();

}  // namespace coldtrace::agent
