#pragma once

#include <bit>

#include "agent/recorder/kernels.h"
#include "common/hash.h"
#include "proto/ring.h"

namespace coldtrace::agent {

// Call once. It picks the secret that keeps scalar arguments from being guessed from their digest.
void prepare_argument_scan();

// Fills in the record's pointer candidates and scalar digest.
void scan_arguments(const Kernel& kernel, const AcceptedLaunch& launch, ring::LaunchRecord& record);

// Fills in all that a launch adds to a record whose call is filled in, with no pointers yet.
inline void describe(const Kernel* kernel, const AcceptedLaunch& launch, ring::LaunchRecord& record) {
  record.grid = launch.grid;
  record.block = launch.block;
  record.shared_bytes = launch.shared_bytes;
  record.scalars = 0;
  if (kernel != nullptr) {
    record.call.subject = kernel->name;
    scan_arguments(*kernel, launch, record);
  }
  record.call.header.type = ring::RecordType::Launch;
  record.call.header.size = static_cast<uint16_t>(offsetof(ring::LaunchRecord, pointers) +
                                                  record.call.pointer_count * sizeof(ring::PointerCandidate));
}

// The bit of Kernel::misalignments_seen that a launch with pointers has yet to set, or 0. Such a launch
// deserves a stack: the line that first used the kernel may be another.
inline uint64_t new_misalignment(const Kernel& kernel, const ring::LaunchRecord& record) {
  uint64_t kind = (std::bit_width(uint64_t{record.grid[0]} * record.grid[1] | 1) + 3) / 4;
  for (uint32_t index = 0; index < record.call.pointer_count; ++index) {
    const auto& [address, argument, byte] = record.pointers[index];
    kind += (address & -address) * (128 * argument + 2 * byte + 9);
  }
  return 1ULL << (kind * kGoldenRatio >> 58) & ~kernel.misalignments_seen.load(std::memory_order_relaxed);
}

// True if it was new.
inline bool note_misalignment(const Kernel* kernel, const ring::LaunchRecord& record) {
  const uint64_t bit = record.call.pointer_count != 0 ? new_misalignment(*kernel, record) : 0;
  if (bit != 0) kernel->misalignments_seen |= bit;
  return bit != 0;
}

}  // namespace coldtrace::agent
