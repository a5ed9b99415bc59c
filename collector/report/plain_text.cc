#include "collector/report/plain_text.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>

namespace coldtrace {
namespace {

// Control characters, and those that break a line or change the order of its text.
bool acts_on_terminal(char32_t code) {
  return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

void append_escaped(std::string_view bytes, std::string& text) {
  for (const char byte : bytes) text += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  const char* end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    for (const char* valid_end = utf8::find_invalid(at, end); at != valid_end;) {
      const char* start = at;
      if (acts_on_terminal(utf8::next(at, valid_end))) {
        append_escaped({start, at}, result);
      } else {
        result.append(start, at);
      }
    }
    if (at != end) append_escaped({at++, 1}, result);
  }
  return result;
}

std::string file_word(std::string_view text) {
  std::string word(text.substr(0, 64));
  std::ranges::replace_if(
      word, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-' && letter != '.'; },
      '_');
  return word;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./+:=@").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

std::string format_number(double value) {
  return value >= 999.5 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

std::string format_time(Nanos time) {
  const auto in = [time](Nanos unit) {
    return format_number(static_cast<double>(time) / static_cast<double>(unit));
  };
  if (time >= kSecond) return in(kSecond) + " s";
  return time >= 100 * kMicrosecond ? in(kMillisecond) + " ms" : in(kMicrosecond) + " µs";
}

std::string format_percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1U << 10) return counted(bytes, "byte", "bytes");
  const bool large = bytes >= 1U << 20;
  return format_number(static_cast<double>(bytes) / (large ? 1 << 20 : 1 << 10)) + (large ? " MB" : " kB");
}

std::string format_count(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string counted(uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", format_count(count), count == 1 ? one : many);
}

std::string format_time_of_day(Nanos time) {
  time = std::max<Nanos>(time, 0);
  return fmt::format("{:%T}.{:03}", fmt::localtime(time / kSecond), time % kSecond / kMillisecond);
}

std::string format_utc(Nanos time) {
  time = std::max<Nanos>(time, 0);
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(time / kSecond), time % kSecond / kMicrosecond);
}

}  // namespace coldtrace
