// CPython's tables from a place in a function's bytecode to its source line. `table` has `size()` and
// gives a byte for an index, and `instruction` counts 16-bit code units. The answer is 0 if it does
// not tell.
#pragma once

#include <cstddef>
#include <cstdint>

namespace coldtrace::cpython {

inline uint32_t as_line(int64_t line) {
  return line > 0 && line <= INT32_MAX ? static_cast<uint32_t>(line) : 0;
}

// Pairs of a length in bytes and a change of line.
uint32_t line_in_3_10(auto& table, int64_t line, int64_t instruction) {
  constexpr int8_t kNoLine = -128;
  int64_t end = 0;
  for (size_t at = 0; at + 1 < table.size(); at += 2) {
    end += table[at];
    if (const auto change = static_cast<int8_t>(table[at + 1]); change != kNoLine) line += change;
    if (2 * instruction < end) return as_line(line);
  }
  return 0;
}

// Six bits a byte, lowest first, with the sign in the lowest bit of all.
int64_t signed_number(auto& table, size_t at) {
  int64_t value = 0;
  for (size_t index = 0; at + index < table.size() && index < 6; ++index) {
    value |= int64_t{table[at + index] & 63} << (6 * index);
    if ((table[at + index] & 64) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

// Only an entry's first byte has its top bit set. Four bits of that give its form, and three its length.
uint32_t line_since_3_11(auto& table, int64_t line, int64_t instruction) {
  int64_t end = 0;
  for (size_t at = 0; at < table.size(); ++at) {
    const uint8_t first = table[at];
    if ((first & 0x80) == 0) continue;
    const int form = (first >> 3) & 15;
    if (form == 11 || form == 12) line += form - 10;
    if (form == 13 || form == 14) line += signed_number(table, at + 1);
    end += (first & 7) + 1;
    if (instruction < end) return as_line(line);
  }
  return 0;
}

}  // namespace coldtrace::cpython
