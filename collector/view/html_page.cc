#include "collector/view/html_page.h"

#include <boost/algorithm/string/replace.hpp>

// From viewer/embed.S.
extern "C" const char coldtrace_viewer_page[];

namespace coldtrace {

std::string html_page(const std::string& data, const std::string& timelines) {
  std::string page = coldtrace_viewer_page;
  // The later one first, so that no search meets text from a trace.
  for (const auto& [placeholder, json] :
       {std::pair<std::string_view, const std::string&>("@TIMELINES@", timelines), {"@DATA@", data}}) {
    // In JSON this character occurs only inside strings, and without it nothing can end the element.
    page.replace(page.find(placeholder), placeholder.size(), boost::replace_all_copy(json, "<", "\\u003c"));
  }
  return page;
}

}  // namespace coldtrace
