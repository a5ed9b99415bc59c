#include "collector/analysis/units/range_name.h"

#include <fnmatch.h>

#include <algorithm>

#include "common/unit_ranges.h"

namespace coldtrace {
namespace {

constexpr const char* kSeparators = " \t-_:/=.,()[]";
constexpr const char* kInNumber = "0123456789#";
constexpr const char* kInId = "0123456789#abcdefABCDEF";

// Now and then, a hexadecimal id has only letters.
bool is_id(std::string_view word, bool ends_name) {
  constexpr size_t kShortestId = 4;
  return !word.empty() && word.find_first_not_of(kInId) == word.npos &&
         (word.find_first_of(kInNumber) != word.npos || (ends_name && word.size() >= kShortestId));
}

}  // namespace

// A number inside a word, as in "llama3_step", is part of the name unless it ends it.
std::string group_name_of(const std::string& name) {
  std::string group;
  for (size_t start = 0; start < name.size();) {
    const size_t end = std::min(name.find_first_of(kSeparators, start), name.size());
    const std::string_view word = std::string_view(name).substr(start, end - start);
    const bool is_last = end == name.size();
    if (is_id(word, is_last && start > 0)) {
      if (group.size() >= 2 && group[group.size() - 2] == '*') group.resize(group.size() - 2);
      group += '*';
    } else {
      const size_t kept = is_last ? word.find_last_not_of(kInNumber) + 1 : word.size();
      group.append(word.substr(0, kept)).append(kept < word.size() ? "*" : "");
    }
    if (!is_last) group += name[end];
    start = end + 1;
  }
  return group;
}

std::string label_of(const Span& range, const Definitions& definitions) {
  std::string text = range.text.empty() ? definitions.name(range.subject) : range.text;
  if (text.starts_with(kRequestName)) text.erase(0, kRequestName.find('.') + 1);
  return range.has(Span::kHasId) ? text + " (" + std::to_string(range.id) + ")" : text;
}

RangeName RangeName::of_steps(const std::string& given) {
  return RangeName(given.empty() ? std::vector<std::string>{"ProfilerStep#*", std::string(kStepRange)}
                                 : std::vector{given});
}

RangeName RangeName::of_requests(const std::string& given) {
  return RangeName({given.empty() ? std::string(kRequestName) + " *" : given});
}

RangeName::RangeName(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    std::string& pattern = patterns_.emplace_back();
    for (const char letter : name) {
      if (letter == '?' || letter == '[' || letter == '\\') pattern += '\\';
      pattern += letter;
    }
  }
}

bool RangeName::matches(const std::string& name) const {
  std::string stem = group_name_of(name);
  stem.erase(stem.find_last_not_of(kSeparators + std::string("*")) + 1);
  return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0 ||
           fnmatch(pattern.c_str(), stem.c_str(), FNM_CASEFOLD) == 0;
  });
}

bool RangeName::matches(const Span& range, const Definitions& definitions) {
  auto found = known_.find(range.subject);
  if (found == known_.end() && definitions.names.contains(range.subject))
    found = known_.emplace(range.subject, matches(definitions.name(range.subject))).first;
  return (found != known_.end() && found->second) || (!range.text.empty() && matches(range.text));
}

}  // namespace coldtrace
