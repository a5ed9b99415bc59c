#include "collector/report/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

// A time and its unit are one word.
std::vector<std::string> words_of(const std::string& text) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) {
    const std::string bare = word.substr(0, word.find_first_of(",.;:)"));
    if (!words.empty() && (bare == "µs" || bare == "ms" || bare == "s")) {
      words.back() += " " + word;
    } else {
      words.push_back(word);
    }
  }
  return words;
}

}  // namespace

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
  bool empty = true;
  for (const std::string& word : words_of(printable(text))) {
    if (!empty && columns(row) + 1 + columns(word) > kWidth) {
      line(row);
      row = std::string(columns(lead), ' ') + word;
    } else {
      row += (empty ? "" : " ") + word;
    }
    empty = false;
  }
  line(row);
}

}  // namespace coldtrace
