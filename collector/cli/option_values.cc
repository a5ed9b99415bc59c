#include "collector/cli/option_values.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <cmath>
#include <map>

#include "collector/host/system.h"
#include "collector/report/wording.h"
#include "common/settings.h"

namespace coldtrace {
namespace {

// 1,500 is one and a half in some countries, and fifteen hundred in others.
void refuse_comma(const std::string& name, const std::string& text) {
  if (text.find(',') != std::string::npos)
    throw std::runtime_error(name + " " + text + " has a comma, which is ambiguous; write 1.5 or 1500");
}

}  // namespace

std::string normalised(std::string_view text) {
  return boost::to_lower_copy(boost::trim_copy(std::string(text)));
}

std::optional<Nanos> parse_time(std::string_view text) {
  // The micro sign, the Greek mu that looks the same, and the capital of both.
  const std::map<std::string, Nanos> units = {{"ns", 1},
                                              {"us", kMicrosecond},
                                              {"\u00b5s", kMicrosecond},
                                              {"\u03bcs", kMicrosecond},
                                              {"\u039cs", kMicrosecond},
                                              {"ms", kMillisecond},
                                              {"s", kSecond},
                                              {"m", 60 * kSecond},
                                              {"min", 60 * kSecond},
                                              {"h", 3600 * kSecond}};
  const std::string time = normalised(text);
  double number = 0;
  const auto [rest, error] =
      std::from_chars(time.data(), time.data() + time.size(), number, std::chars_format::fixed);
  const auto unit = units.find(normalised(rest));
  if (error != std::errc() || unit == units.end()) return std::nullopt;
  number *= static_cast<double>(unit->second);
  return number >= 0 && number < static_cast<double>(kLatestTime) ? std::optional(static_cast<Nanos>(number))
                                                                  : std::nullopt;
}

std::optional<Nanos> time_option(const std::string& name, const std::string& text) {
  const std::optional<Nanos> time = parse_time(text);
  if (time || text.empty()) return time;
  refuse_comma(name, text);
  if (parse_time(text + "ns"))
    throw std::runtime_error(name + " " + text + " has no unit; add one, such as 5ms, or \"5 ms\" in quotes");
  throw std::runtime_error(name + " " + text +
                           " is not a time; give a number and one of ns, us, ms, s, min and h, such as 5ms");
}

std::optional<Nanos> hang_option(const std::string& name, const std::string& text) {
  const std::optional<Nanos> time = time_option(name, text);
  if (time && *time < kSecond)
    throw std::runtime_error(name + " " + text +
                             " is too short, since threads are first examined after a second; give 1s or "
                             "more, or use --deadline for slow steps");
  return time;
}

std::optional<double> percent_option(const std::string& name, const std::string& text) {
  if (text.empty()) return std::nullopt;
  const std::string percent = normalised(text);
  double number = 0;
  const auto [rest, error] =
      std::from_chars(percent.data(), percent.data() + percent.size(), number, std::chars_format::fixed);
  const bool is_number = error == std::errc() && number >= 0 && std::isfinite(number);
  if (is_number && (normalised(rest) == "%" || (*rest == 0 && number == 0))) return number / 100;
  refuse_comma(name, text);
  throw std::runtime_error(
      name + " " + text +
      (is_number && *rest == 0 ? " could be a share or a percentage" : " is not a percentage") +
      "; write it like 5%");
}

uint64_t size_option(const std::string& name, const std::string& text) {
  if (const std::optional<uint64_t> size = parse_size(text)) return *size;
  refuse_comma(name, text);
  throw std::runtime_error(name + " " + text + " is not a size; write it like 500MB");
}

std::vector<std::string> kinds_option(const std::string& name, const std::vector<std::string>& lists) {
  std::vector<std::string> kinds;
  for (const std::string& list : lists) {
    for (const std::string_view word : split(list, ", \t\r\n")) kinds.push_back(normalised(word));
  }
  const auto unknown = std::ranges::find_if(
      kinds, [](const std::string& kind) { return std::ranges::count(kKindNames, kind) == 0; });
  if (unknown != kinds.end())
    throw std::runtime_error(name + " " + *unknown + " is not a kind of finding; choose from " + all_kinds());
  if (kinds.empty() && !lists.empty())
    throw std::runtime_error(name + " names no kind of finding; choose from " + all_kinds());
  return kinds;
}

std::string all_kinds() {
  std::string text;
  for (const std::string_view kind : kKindNames) text.append(text.empty() ? "" : ", ").append(kind);
  return text;
}

}  // namespace coldtrace
