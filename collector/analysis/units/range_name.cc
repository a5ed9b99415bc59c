#include "collector/analysis/units/range_name.h"

#include <fnmatch.h>

namespace coldtrace {
namespace {

constexpr const char* kSeparators = " \t-_:/=.,([#";
constexpr const char* kHexLetters = "abcdefABCDEF";
constexpr const char* kInNumber = "0123456789#";

// Where the first word with a digit in it begins. In "step12", that is the digit.
size_t start_of_id(const std::string& name) {
  const size_t digit = name.find_first_of(kInNumber);
  if (digit == name.npos) {
    // Now and then, a hexadecimal id has only letters.
    constexpr size_t kShortestId = 4;
    const size_t last = name.find_last_not_of(kHexLetters);
    const bool is_id =
        last != name.npos && last == name.find_last_of(kSeparators) && name.size() > last + kShortestId;
    return is_id ? last + 1 : name.npos;
  }
  const size_t separator = name.find_last_of(kSeparators, digit);
  if (separator == digit) return digit;
  const size_t word = separator == name.npos ? 0 : separator + 1;
  const bool is_hexadecimal = name.find_first_not_of(kHexLetters, word) == digit;
  return is_hexadecimal ? word : digit;
}

}  // namespace

std::string group_name_of(const std::string& name) {
  const size_t id = start_of_id(name);
  return id == name.npos ? name : name.substr(0, id) + "*";
}

std::string label_of(const Span& range, const Definitions& definitions) {
  const std::string text = range.text.empty() ? definitions.name(range.subject) : range.text;
  return range.has(Span::kHasId) ? text + " (" + std::to_string(range.id) + ")" : text;
}

RangeName::RangeName(const std::string& given) {
  for (const char letter : given) {
    if (letter == '?' || letter == '[' || letter == '\\') pattern_ += '\\';
    pattern_ += letter;
  }
}

bool RangeName::matches(const std::string& name) const {
  std::string stem = name.substr(0, start_of_id(name));
  stem.erase(stem.find_last_not_of(kSeparators) + 1);
  return fnmatch(pattern_.c_str(), name.c_str(), FNM_CASEFOLD) == 0 ||
         fnmatch(pattern_.c_str(), stem.c_str(), FNM_CASEFOLD) == 0;
}

bool RangeName::matches(const Span& range, const Definitions& definitions) {
  if (pattern_.empty()) return false;
  auto found = known_.find(range.subject);
  if (found == known_.end() && definitions.names.contains(range.subject))
    found = known_.emplace(range.subject, matches(definitions.name(range.subject))).first;
  return (found != known_.end() && found->second) || (!range.text.empty() && matches(range.text));
}

}  // namespace coldtrace
