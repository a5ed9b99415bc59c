// Writes the definitions log. Safe from any thread; a full log yields id 0.
#pragma once

#include <string_view>

#include "proto/reasons.h"
#include "proto/ring.h"

namespace coldtrace::agent {

// Equal content gets the same id.
[[gnu::noinline]] ring::DefinitionId define(ring::DefinitionKind kind, const void* payload, size_t size);

inline ring::DefinitionId define_name(std::string_view name) {
  return define(ring::DefinitionKind::Name, name.data(), name.size());
}

// The value is data, such as a name, a path or one word, and never a sentence.
void define_fact(std::string_view key, std::string_view value);

// Says in the report that `source` is missing from this trace, and why.
void define_unavailable(std::string_view source, const Reason& why);
// The same for a source that comes and goes: the latest word holds, and no `why` says that it is back.
void restate_unavailable(std::string_view source, const std::optional<Reason>& why);

}  // namespace coldtrace::agent
