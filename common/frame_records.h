// Walks a stack on aarch64, where compilers give each function that calls another a frame record: the address
// of its caller's record, and its return address.
#pragma once

#include <cstdint>

#include "common/processor.h"

namespace coldtrace {

// Calls `visit` with each return address, innermost first, while it returns true. `read` gives 64 bits of the
// process's memory, or 0.
//
// The kernel shows neither the frame pointer nor the link register of a blocked thread. So this searches for
// the first record, and misses the caller of a function that blocks without having made a record.
void walk_frame_records(uint64_t stack_pointer, auto read, auto visit) {
  constexpr uint64_t kWord = sizeof(uint64_t);
  constexpr uint64_t kMaxFirstFrameSize = 8192;
  constexpr uint64_t kMaxFrameSize = 8U << 20;
  constexpr int kRecordsToTrust = 3;  // Earlier calls leave stale ones in a frame.
  const auto return_address = [&](uint64_t record) { return without_signature(read(record + kWord)); };
  const auto is_record = [&](uint64_t record) {
    const uint64_t next = read(record);
    const uint64_t address = return_address(record);
    if ((next != 0 && next - record - 1 >= kMaxFrameSize) || address < kWord || address % 4 != 0)
      return false;
    const auto call = static_cast<uint32_t>(read(address - 4));
    return (call & 0xfc000000) == 0x94000000 || (call & 0xfffffc1f) == 0xd63f0000;  // bl or blr
  };
  const auto begins_chain = [&](uint64_t record) {
    for (int count = 0; count < kRecordsToTrust; ++count, record = read(record)) {
      if (record == 0 || !is_record(record)) return record == 0 && count > 1;
    }
    return true;
  };
  uint64_t record = stack_pointer;
  while (!begins_chain(record)) {
    record += kWord;
    if (record > stack_pointer + kMaxFirstFrameSize) return;
  }
  while (record != 0 && is_record(record) && visit(return_address(record))) record = read(record);
}

}  // namespace coldtrace
