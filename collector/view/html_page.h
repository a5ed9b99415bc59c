#pragma once

#include <string>

namespace coldtrace {

// The viewer as one file, around two JSON texts. A live page and a comparison have no timelines.
std::string html_page(const std::string& data, const std::string& timelines = "null");

}  // namespace coldtrace
