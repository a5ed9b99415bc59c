// CPython's tables from a place in a function's bytecode to its source line.
#pragma once

#include <cstdint>
#include <span>

namespace coldtrace::agent::python {

// `instruction` counts 16-bit code units. Each returns 0 if the table does not tell.
uint32_t line_in_3_10(std::span<const uint8_t> table, int32_t first_line, int64_t instruction);
uint32_t line_since_3_11(std::span<const uint8_t> table, int32_t first_line, int64_t instruction);

}  // namespace coldtrace::agent::python
