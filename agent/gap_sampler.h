#pragma once

namespace coldtrace::agent {

// Records what each thread that is in a long gap between calls is doing: whether it runs, and its
// Python stack. It neither stops nor signals the thread. Call at each of the housekeeper's rounds.
void sample_gaps();

}  // namespace coldtrace::agent
