// Gives CUDA's libraries entry points for launches that lead either through the agent's wrappers or past
// them.
#pragma once

inline bool through_wrapper = true;
inline bool switch_was_used = false;
