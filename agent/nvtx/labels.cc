#include "agent/nvtx/labels.h"

#include <algorithm>

#include "agent/process_guards.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "common/hash.h"

namespace coldtrace::agent::nvtx {
namespace {

constexpr size_t kLongestText = ring::kLongestAnnotation;
constexpr uint32_t kMaxPatternsOfWord = 32;

struct Name {
  std::array<char, kLongestText> text;
  uint32_t size;

  std::string_view view() const { return {text.data(), size}; }
  void append(std::string_view more) {
    const size_t count = std::min(more.size(), text.size() - size);
    std::copy_n(more.begin(), count, text.begin() + size);
    size += static_cast<uint32_t>(count);
  }
};

constinit std::array<Name, kLabels> names{};  // or loading the agent would touch every page
std::array<std::atomic<ring::DefinitionId>, kLabels> definitions;
std::atomic<Label> last_label;
std::array<std::atomic<Label>, size_t{4} * kLabels> labels_by_hash;
std::array<std::atomic<uint32_t>, 1024> patterns_by_first_word;

// The names may be shortened before there is a trace to say so in.
enum class Loss { None, Shortened, Dropped };
std::atomic<Loss> loss{Loss::None};
std::atomic<Loss> loss_told{Loss::None};

Label find_or_add(std::string_view text, Label limit) {
  for (uint64_t hash = hash_bytes(text.data(), text.size());; ++hash) {  // The table is never full.
    std::atomic<Label>& slot = labels_by_hash[hash % labels_by_hash.size()];
    Label label = slot.load(std::memory_order_acquire);
    if (label == 0) {
      const Label fresh = last_label < limit ? ++last_label : kLabels;
      if (fresh >= kLabels) return 0;
      names[fresh].append(text);
      if (slot.compare_exchange_strong(label, fresh)) return fresh;
    }
    if (names[label].view() == text) return label;
  }
}

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

bool is_in_word(char letter) {
  return kDigits.find(letter) != kDigits.npos || kLetters.find(letter) != kLetters.npos;
}

size_t length_of_word(std::string_view text) {
  return std::ranges::find_if_not(text, is_in_word) - text.begin();
}

// "layer3" becomes "layer#", and an id such as "81f3" or "f381" becomes "#".
Name pattern_of(std::string_view text) {
  Name pattern{};
  while (!text.empty()) {
    const std::string_view word(text.data(), std::max<size_t>(length_of_word(text), 1));
    const std::string_view stem(word.data(), std::min(word.find_first_of(kDigits), word.size()));
    const bool is_numbered_word = word.find_first_of(kLetters, stem.size()) == word.npos &&
                                  stem.find_first_not_of("abcdefABCDEF") != stem.npos;
    if (stem == word || is_numbered_word) pattern.append(stem);
    if (stem != word) pattern.append("#");
    text.remove_prefix(word.size());
  }
  return pattern;
}

// Some ids have no digit, so names that begin alike get only a share of the table.
Label label_for_pattern(const Name& pattern, Label limit) {
  if (const Label known = find_or_add(pattern.view(), 0)) return known;
  const std::string_view first_word(pattern.text.data(), length_of_word(pattern.view()));
  std::atomic<uint32_t>& count = patterns_by_first_word[hash_bytes(first_word.data(), first_word.size()) %
                                                        patterns_by_first_word.size()];
  if (count < kMaxPatternsOfWord || first_word == pattern.view()) {
    ++count;
    return find_or_add(pattern.view(), limit);
  }
  Name family{};
  family.append(first_word);
  family.append(first_word.empty() ? "#" : " #");
  return find_or_add(family.view(), limit);
}

void tell_of_loss() {
  if (loss.load(std::memory_order_relaxed) == loss_told.load(std::memory_order_relaxed)) return;
  const KeepErrno keep;
  loss_told = loss.load();
  restate_unavailable(
      "nvtx-names", loss_told == Loss::Dropped ? reason("nvtx-names-dropped") : reason("nvtx-names-merged"));
}

}  // namespace

Labelled label_for(std::string_view text, Use use) {
  if (text.empty()) return {};
  text = {text.data(), std::min(text.size(), kLongestText)};
  if (const Label label = find_or_add(text, kLabels / 2)) return {label, false};
  const Label label = label_for_pattern(pattern_of(text), use == Use::Mark ? kLabels : kLabels - kLabels / 8);
  const Loss latest = label == 0 ? Loss::Dropped : names[label].view() != text ? Loss::Shortened : Loss::None;
  if (latest > loss.load(std::memory_order_relaxed)) loss = latest;
  if (recording()) tell_of_loss();
  return {label, latest == Loss::Shortened};
}

ring::DefinitionId definition_of(Label label) {
  tell_of_loss();
  if (label != 0 && definitions[label].load(std::memory_order_relaxed) == 0)
    definitions[label] = define_name(names[label].view());
  return definitions[label].load(std::memory_order_relaxed);
}

}  // namespace coldtrace::agent::nvtx
