// What ties a plan to one process of one command, and keeps it from a launcher or a child.
#pragma once

#include <array>
#include <span>

namespace coldtrace::agent::plan {

// Call as the process starts, before the program can change its arguments or variables. It opens no file.
void note_invocation(std::span<char* const> arguments);
void note_fork_in_child();

// True for a process that shares its arguments with others that may never use CUDA.
bool is_worker();

// True if a supervisor or a reloader has run itself again to make this process. A plan could not tell them
// apart.
bool has_ancestor_like_it();

// Five words: the program's build id; digests of its script, its arguments and its variables; and whether it
// was forked. It is empty if the start was not seen.
using Identity = std::array<char, 128>;
Identity identity();

}  // namespace coldtrace::agent::plan
