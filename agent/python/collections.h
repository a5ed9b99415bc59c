// Times Python's garbage collections, through an entry in gc.callbacks.
#pragma once

namespace coldtrace::agent::python {

// Asks the interpreter, if there is one, to add the entry when its main thread next runs Python code.
// The agent itself never takes the GIL.
void watch_collections();

}  // namespace coldtrace::agent::python
