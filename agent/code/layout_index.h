// The layouts that have been read from GPU code, by that code and the kernel's name. The caller holds a lock.
#pragma once

#include <optional>
#include <string_view>

#include "agent/code/bytes.h"
#include "agent/recorder/kernels.h"

namespace coldtrace::agent::code {

using CodeId = uint64_t;

// `code` is a cubin, or fat binaries in a row. It is read only the first time that its id is seen.
void index_code(CodeId id, Bytes code);

// Empty if the code has no such kernel, or has two with different layouts.
std::optional<std::span<const Parameter>> indexed_layout(CodeId id, std::string_view kernel);

}  // namespace coldtrace::agent::code
