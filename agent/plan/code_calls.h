// The driver calls that a plan repeats, or must follow, and how to read their arguments.
#pragma once

#include "agent/wrap/call_frame.h"

namespace coldtrace::agent::plan {

inline bool is_about_code(const TracedCall& call) {
  return call.call_class == ring::CallClass::Context || call.arguments == Arguments::Image ||
         call.arguments == Arguments::Lookup || call.arguments == Arguments::Limit ||
         call.arguments == Arguments::Unload;
}

inline bool unloads_code(const TracedCall& call) {
  return call.name == "cuLibraryUnload" || call.name == "cuModuleUnload";
}

struct Load {
  void** handle = nullptr;
  uintptr_t image = 0;
  bool is_module = false;
};

// Empty unless the call loads code in the way that a plan would: with no option that changes the result.
inline std::optional<Load> plain_load(const TracedCall& call, const CallFrame& frame) {
  const std::array<uint64_t, 8> words = frame.words();
  if (call.arguments != Arguments::Image || words[0] == 0) return std::nullopt;
  const Load load{reinterpret_cast<void**>(words[0]), words[1], call.name != "cuLibraryLoadData"};
  const auto count_at = [&words](size_t index) { return static_cast<uint32_t>(words[index]); };
  if (load.is_module)
    return call.name != "cuModuleLoadDataEx" || count_at(2) == 0 ? std::optional(load) : std::nullopt;

  // (library, code, JIT options, their values, their count, library options, their values, their count)
  constexpr int kBinaryIsPreserved = 1;
  const auto* options = reinterpret_cast<const int*>(words[5]);
  const bool has_plain_options =
      count_at(7) == 0 || (count_at(7) == 1 && options != nullptr && options[0] == kBinaryIsPreserved);
  return count_at(4) == 0 && has_plain_options ? std::optional(load) : std::nullopt;
}

}  // namespace coldtrace::agent::plan
