// Times, sizes and names as people type them: in any letter case, and with spaces.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/events/events.h"

namespace coldtrace {

// In lower case, without the spaces around it.
std::string normalised(std::string_view text);

// Such as "5ms".
std::optional<Nanos> parse_time(std::string_view text);

// Each of these takes an option's name and value, and throws std::runtime_error if the value is wrong.

// Empty if the option was not given.
std::optional<Nanos> time_option(const std::string& name, const std::string& text);
// The same, for the time from which a pause is a hang.
std::optional<Nanos> hang_option(const std::string& name, const std::string& text);
// As a share, so 0.05 for "5%"; likewise.
std::optional<double> percent_option(const std::string& name, const std::string& text);
uint64_t size_option(const std::string& name, const std::string& text);
// Each list holds kinds of finding, separated by commas or spaces.
std::vector<std::string> kinds_option(const std::string& name, const std::vector<std::string>& lists);

// "first-call, spike, ...", for messages.
std::string all_kinds();

}  // namespace coldtrace
