// cuptiFinalize frees each thread's state, and a thread that was waiting in a callback writes to its own
// when it goes on, which would corrupt the program's heap. So for that one call, CUPTI's `free` is replaced
// by one that spares the blocks until they are out of use.
#pragma once

namespace coldtrace::agent::cupti {

// False, with nothing done, if this CUPTI's `free` cannot be replaced.
bool finalize_sparing_memory();

// All but the newest, since a thread on its way out of a callback may have lost its processor.
void free_spared_memory();

}  // namespace coldtrace::agent::cupti
