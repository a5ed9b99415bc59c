#include "collector/view/kernel_labels.h"

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <vector>

#include "collector/report/kernel_name.h"

namespace coldtrace {
namespace {

constexpr size_t kLongestWord = 40;

std::set<std::string> words_in(const std::string& name) {
  std::set<std::string> words;
  boost::split(words, name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; });
  return words;
}

// The rarest among the names, and of those the longest. Empty if all the names have all its words.
std::string telling_word(const std::string& name, const std::map<std::string, size_t>& uses, size_t names) {
  const std::set<std::string> words = words_in(name);
  const auto best = std::ranges::min_element(words, {}, [&](const std::string& word) {
    return std::pair(word.empty() ? names : uses.at(word), -std::ssize(word));
  });
  return uses.at(*best) < names ? best->substr(0, kLongestWord) : "";
}

}  // namespace

std::map<std::string, std::string> distinct_labels(const std::set<std::string>& names) {
  std::map<std::string, std::vector<std::string>> alike;
  for (const std::string& name : names) alike[short_kernel_name(name)].push_back(name);
  std::map<std::string, std::string> labels;
  for (const auto& [label, group] : alike) {
    std::map<std::string, size_t> uses;
    for (const std::string& name : group) {
      for (const std::string& word : words_in(name)) ++uses[word];
    }
    std::map<std::string, size_t> taken;
    for (const std::string& name : group) {
      const std::string word = telling_word(name, uses, group.size());
      std::string& own = labels[name] = label;
      if (!word.empty()) own.append(" [").append(word).append("]");
      if (const size_t number = ++taken[word]; number > 1) own.append(" #").append(std::to_string(number));
    }
  }
  return labels;
}

}  // namespace coldtrace
