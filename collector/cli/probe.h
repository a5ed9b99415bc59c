#pragma once

namespace coldtrace {

// The exit status of `coldtrace probe`: how far it got.
enum class ProbeResult { Worked = 0, NoDriver = 10, NoDevice, NoContext };

}  // namespace coldtrace
