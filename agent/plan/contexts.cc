#include "agent/plan/contexts.h"

#include <array>
#include <atomic>
#include <bit>

#include "agent/driver.h"
#include "agent/plan/plan_driver.h"
#include "proto/plan_format.h"

namespace coldtrace::agent::plan {
namespace {

// A bit for each device.
std::atomic<uint64_t> held{0};
std::atomic<uint64_t> releasable{0};
std::atomic<bool> is_finished{false};
std::array<std::atomic<int>, plan_format::kMaxGpus> programs_references;

uint64_t bit_of(uint32_t device) { return device < plan_format::kMaxGpus ? 1ULL << device : 0; }

void release_what_is_due() {
  if (!is_finished) return;
  const uint64_t allowed = releasable;
  for (uint64_t due = held.fetch_and(~allowed) & allowed; due != 0; due &= due - 1)
    cuda.release_primary(std::countr_zero(due));
}

}  // namespace

void* retain_context(uint32_t device) {
  void* context = nullptr;
  if (bit_of(device) == 0 || holds_context(device) ||
      cuda.retain_primary(&context, static_cast<int>(device)) != kSuccess)
    return nullptr;
  held |= bit_of(device);
  return context;
}

void finish_with_contexts(bool unwanted) {
  if (unwanted) releasable = ~uint64_t{0};
  is_finished = true;
  release_what_is_due();
}

void note_program_retained(uint32_t device) {
  if (bit_of(device) != 0) ++programs_references[device];
  releasable |= bit_of(device);
  release_what_is_due();
}

bool note_program_released(uint32_t device) {
  return bit_of(device) == 0 || --programs_references[device] <= 0;
}

bool holds_context(uint32_t device) { return (held & bit_of(device)) != 0; }

}  // namespace coldtrace::agent::plan
