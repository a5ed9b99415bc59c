// Level `full`: calls from CUPTI's callbacks, and device times from its activity records.
#pragma once

namespace coldtrace::agent::cupti {

// Returns null, or what went wrong and how to mend it.
const char* start();

enum class Flush { Finished, Everything };

// Has CUPTI deliver its records. Does nothing unless started.
void flush(Flush what);

}  // namespace coldtrace::agent::cupti
