// Level `full`: calls from CUPTI's callbacks, and device times from its activity records. Whenever
// CUPTI cannot be had or kept, the level goes down to `light` and the trace says why.
#pragma once

#include <cstdint>
#include <string_view>

#include "proto/control.h"
#include "proto/reasons.h"

namespace coldtrace::agent {
struct Api;
struct CallFrame;
}  // namespace coldtrace::agent

namespace coldtrace::agent::cupti {

// What the report calls unavailable at level `light`.
inline constexpr const char* kSourceName = "device-times";
inline constexpr Reason kLevelIsLight = reason("level-light");

enum class Start { AfterInit, InsideInit, Late };

// Raises the level from `light` to `full`, if it can.
void start(Start start);

// For a wrapper at level `full`. It makes the call, and then does what the callbacks may not.
int call_with_callbacks(const Api& api, void* original, const CallFrame& frame);

// For the wrapper of a graph launch, at every level. The first waits while CUPTI is being finalised.
void begin_graph_launch();
void end_graph_launch();

// True if a late start would hold the program up until all work on its GPUs has ended.
bool would_wait_for_gpu();
// Starts CUPTI in a running program, and calls `raise_level`. Returns what went wrong, if anything.
std::optional<Reason> start_late(void (*raise_level)());
// Undoes that and turns the level off, holding the program's calls for at most `hold` nanoseconds.
control::Outcome stop_late(uint64_t hold);
// True while CUPTI waits for the GPU's work to end, so that `flush` can remove it.
bool is_leaving();

enum class Flush { Finished, Everything };

// Has CUPTI deliver its records. Does nothing unless it is running.
void flush(Flush what);

// The program is about to use CUPTI, which serves one client at a time. `symbol` is its first call.
void hand_over(std::string_view symbol);

// The first copy of CUPTI that attaches to the driver keeps its place for good, even when finalised,
// and any other is refused. So once ours has, a program that looks a symbol up in another copy must
// get it from ours. Null if ours has not attached, or lacks the symbol.
void* find_in_attached_copy(const char* symbol);

// CUPTI has shut itself down.
void note_fatal_error();

}  // namespace coldtrace::agent::cupti
