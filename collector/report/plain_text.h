// Numbers and names for people to read.
#pragma once

#include <string>

#include "collector/events/events.h"

namespace coldtrace {

// Replaces whatever a terminal would act on, so that text from a traced program stays text.
std::string printable(std::string_view text);
// One word for a shell, whatever it holds.
std::string shell_word(std::string_view text);
// A short part of a file name, likewise.
std::string file_word(std::string_view text);

// "40 µs", "13.4 ms", "6.2 s": at most three significant digits.
std::string format_time(Nanos time);
// "14:03:07.251" in the local zone, of a time since 1970.
std::string format_time_of_day(Nanos time);
// "2026-03-01T14:03:07.251400Z"
std::string format_utc(Nanos time);
// "2.6", "120": likewise.
std::string format_number(double value);
// "7%", of 0.07
std::string format_percent(double share);
// "64 MB"
std::string format_bytes(uint64_t bytes);
// "56,406"
std::string format_count(uint64_t count);
// "1 step", "9 steps"
std::string counted(uint64_t count, std::string_view one, std::string_view many);

}  // namespace coldtrace
