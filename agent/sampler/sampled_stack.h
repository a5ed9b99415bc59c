#pragma once

#include "agent/sampler/thread_state.h"

namespace coldtrace::agent::sampler {

// The stack of another thread: its Python frames, and its native ones if it is blocked in `call`. Unless
// `is_whole`, only what is needed to find its place.
ring::DefinitionId define_sampled_stack(uintptr_t python_state, const std::optional<SystemCall>& call,
                                        bool is_whole = false);

}  // namespace coldtrace::agent::sampler
