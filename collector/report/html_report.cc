#include "collector/report/html_report.h"

#include <string_view>

// From viewer/embed.S.
extern "C" const char coldtrace_viewer_page[];

namespace coldtrace {

std::string html_report(const std::string& data) {
  constexpr std::string_view kPlaceholder = "@DATA@";
  // In JSON this character occurs only inside strings, and without it nothing can end the element.
  std::string inert;
  for (const char letter : data) letter == '<' ? inert += "\\u003c" : inert += letter;
  std::string page = coldtrace_viewer_page;
  return page.replace(page.find(kPlaceholder), kPlaceholder.size(), inert);
}

}  // namespace coldtrace
