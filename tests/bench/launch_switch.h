// Gives CUDA's libraries entry points for launches that lead either through the agent's wrappers or past
// them.
#pragma once

#include <cstdlib>

inline bool through_wrapper = std::getenv("BENCH_BYPASS") == nullptr;
inline bool switch_was_used = false;
