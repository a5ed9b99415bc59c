#include "collector/report/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "collector/report/plain_text.h"

namespace coldtrace {

size_t columns(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

Page& Page::put(std::string_view text, Style style) {
  constexpr std::array<std::string_view, 4> kCodes = {"", "\033[1m", "\033[1;33m", "\033[2m"};
  const bool styled = colour_ && style != Style::Plain;
  text_ += styled ? fmt::format("{}{}\033[0m", kCodes[static_cast<size_t>(style)], printable(text))
                  : printable(text);
  return *this;
}

void Page::paragraph(const std::string& lead, const std::string& text) {
  constexpr size_t kWidth = 110;
  std::string row = lead;
  std::istringstream words(printable(text));
  bool empty = true;
  for (std::string word; words >> word; empty = false) {
    if (!empty && columns(row) + 1 + columns(word) > kWidth) {
      line(row);
      row = std::string(columns(lead), ' ') + word;
    } else {
      row += (empty ? "" : " ") + word;
    }
  }
  line(row);
}

}  // namespace coldtrace
