// Scans a large struct among a kernel's arguments. Only if has_vectors().
//
// Adding words up costs a quarter of searching them. So only the words that were pointers before are
// looked at, and the rest are searched when their sum is a new one.
#pragma once

#include "agent/recorder/kernels.h"
#include "proto/ring.h"

namespace coldtrace::agent {

// Adds the pointers to the record, and returns the digest of the other words.
[[gnu::noinline]] uint64_t scan_large_struct(const std::byte* data, uint32_t argument, KnownWords& known,
                                             ring::LaunchRecord& record);

inline void note_pointer(const ring::PointerCandidate& word, ring::LaunchRecord& record) {
  if (word.address % ring::kFullAlignment != 0 && record.call.pointer_count < ring::kMaxPointers)
    record.pointers[record.call.pointer_count++] = word;
}

}  // namespace coldtrace::agent
