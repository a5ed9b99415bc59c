#pragma once

#include <string>

namespace coldtrace {

// How wide text is on a terminal.
size_t columns(std::string_view text);

// Text for a terminal. All of it passes through here, so none arrives raw.
class Page {
 public:
  enum class Style { Plain, Strong, Alarm, Faint };

  explicit Page(bool colour) : colour_(colour) {}

  Page& put(std::string_view text, Style style = Style::Plain);
  void end_line() { text_ += '\n'; }
  void line(std::string_view text, Style style = Style::Plain) { put(text, style).end_line(); }
  // Wraps `text` so that it hangs under the end of `lead`.
  void paragraph(const std::string& lead, const std::string& text);

  const std::string& text() const { return text_; }

 private:
  bool colour_;
  std::string text_;
};

}  // namespace coldtrace
