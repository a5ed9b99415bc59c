// Times dlopen, whose return the agent cannot see: programs ask a library for a symbol as soon as
// they have it.
#pragma once

namespace coldtrace::agent {

void note_dlopen(const char* path);
void note_dlsym(void* handle);

}  // namespace coldtrace::agent
