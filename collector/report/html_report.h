#pragma once

#include <string>

namespace coldtrace {

// The viewer as one file, around the JSON from view_data.h.
std::string html_report(const std::string& data);

}  // namespace coldtrace
