#pragma once

namespace coldtrace::agent {

// Starts `coldtrace collect` with `socket` as its standard input, in such a way that the program gets
// no SIGCHLD and its wait() sees no child. Call with signals blocked. On failure it has said why.
bool spawn_collector(int socket);

}  // namespace coldtrace::agent
