#pragma once

namespace coldtrace::agent {

// Records the program's name, its script, the host, the user, and an allow-list of the environment.
void describe_surroundings();

}  // namespace coldtrace::agent
