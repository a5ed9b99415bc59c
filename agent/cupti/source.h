// Level `full`: calls from CUPTI's callbacks, and device times from its activity records. Whenever
// CUPTI cannot be had or kept, the level goes down to `light` and the trace says why.
#pragma once

namespace coldtrace::agent::cupti {

// What the report calls unavailable at level `light`.
inline constexpr const char* kSourceName = "device-times";

// Raises the level from `light` to `full`, if it can.
void start();

enum class Flush { Finished, Everything };

// Has CUPTI deliver its records. Does nothing unless the level is `full`.
void flush(Flush what);

// The program is about to use CUPTI, which serves one client at a time.
void hand_over();

// The first copy of CUPTI that attaches to the driver keeps its place for good, even when finalised,
// and any other is refused. So once ours has, a program that looks a symbol up in another copy must
// get it from ours. Null if ours has not attached, or lacks the symbol.
void* find_in_attached_copy(const char* symbol);

// CUPTI has shut itself down.
void note_fatal_error();

}  // namespace coldtrace::agent::cupti
