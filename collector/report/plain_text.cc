#include "collector/report/plain_text.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

namespace coldtrace {
namespace {

// The length of the well-formed, harmless UTF-8 character that `text` starts with, or 0.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7f ? 1 : 0;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = (code << 6) | (byte & 0x3f);
  }
  constexpr std::array<char32_t, 5> kLowest = {0, 0, 0xa0, 0x800, 0x10000};  // 0x80 to 0x9f are controls
  const bool reorders_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLowest[length] && code <= 0x10ffff && !reorders_text && !surrogate ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    result += length > 0 ? std::string(text.substr(0, length))
                         : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    text.remove_prefix(std::max<size_t>(length, 1));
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
