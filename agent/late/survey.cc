#include "agent/late/survey.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "agent/clock.h"
#include "agent/driver.h"
#include "agent/recorder/allocations.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/kernels.h"

namespace coldtrace::agent {
namespace {

constexpr uint64_t kTimeout = 300 * kMillisecond;
// The driver hands memory out in blocks, and packs small allocations into one.
constexpr uint64_t kBlock = 2U << 20;
constexpr uint64_t kSmallest = 512;

struct Memory {
  uint64_t start = 0;
  size_t bytes = 0;
  void* context = nullptr;
  int device = -1;
  unsigned managed = 0;
};

// With no bytes if the address is not the driver's.
Memory memory_at(uint64_t address) {
  constexpr std::array kAttributes = {11, 12, 1, 9, 8};  // in the order of the fields
  Memory memory;
  const std::array<void*, kAttributes.size()> values = {
      &memory.start, &memory.bytes, static_cast<void*>(&memory.context), &memory.device, &memory.managed};
  const int result =
      driver.pointer_attributes(kAttributes.size(), kAttributes.data(), values.data(), address);
  return result == kSuccess ? memory : Memory{};
}

uint64_t round_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

// False if time ran out.
bool survey_range(uint64_t address, uint64_t end, uint64_t deadline, Contexts& contexts) {
  while (address < end) {
    if (now() > deadline) return false;
    const Memory memory = memory_at(address);
    if (memory.bytes == 0) {
      address += address % kBlock == 0 ? kBlock - address % kBlock : kSmallest;
      continue;
    }
    if (memory.context != nullptr) {
      contexts.add(memory.context);
      if (memory.device >= 0) describe_context(memory.device);
    }
    note_allocation(memory.start, memory.bytes);
    if (memory.managed != 0) define_fact("managed-memory", "yes");
    address = round_up(std::max(memory.start + memory.bytes, address + 1), kSmallest);
  }
  return true;
}

// Device memory has addresses that are reserved and no more. Managed and pinned memory is mapped.
bool may_hold_driver_memory(const char* rights, const char* name) {
  return (name[0] == '\0' && std::strncmp(rights, "---", 3) == 0) ||
         std::strstr(name, "/dev/nvidia") == name || std::strstr(name, "/dev/zero") == name;
}

}  // namespace

void Contexts::add(void* context) {
  if (count_ == kMax || std::ranges::find(all(), context) != all().end()) return;
  contexts_[count_++] = context;
  note_context(context);
}

Contexts survey_primary_contexts() {
  Contexts contexts;
  int count = 0;
  if (driver.primary_state == nullptr || driver.release_primary == nullptr ||
      driver.device_count(&count) != kSuccess)
    return contexts;
  for (int device = 0; device < count; ++device) {
    unsigned flags = 0;
    int active = 0;
    void* context = nullptr;
    if (driver.primary_state(device, &flags, &active) != kSuccess || active == 0 ||
        driver.retain_primary(&context, device) != kSuccess)
      continue;
    contexts.add(context);
    describe_context(device);
    driver.release_primary(device);
  }
  return contexts;
}

void survey_memory(Contexts& contexts) {
  FILE* maps = driver.pointer_attributes != nullptr ? fopen("/proc/self/maps", "re") : nullptr;
  bool whole = maps != nullptr;
  release_all_allocations(now());
  const uint64_t deadline = now() + kTimeout;
  for (std::array<char, 512> line{}; whole && fgets(line.data(), line.size(), maps) != nullptr;) {
    uint64_t begin = 0;
    uint64_t end = 0;
    std::array<char, 8> rights{};
    std::array<char, 32> name{};
    if (sscanf(line.data(), "%lx-%lx %4s %*x %*s %*u %31s", &begin, &end, rights.data(), name.data()) >= 3 &&
        may_hold_driver_memory(rights.data(), name.data())) {
      // A reserve begins anywhere, and what is in it at a block.
      const uint64_t first = name[0] == '\0' ? round_up(begin, kBlock) : begin;
      whole = survey_range(first, end, deadline, contexts);
    }
  }
  if (maps != nullptr) fclose(maps);
  restate_unavailable("earlier-allocations",
                      whole ? std::nullopt : std::optional(reason("allocations-unlisted")));
}

}  // namespace coldtrace::agent
