#include "collector/report/kernel_name.h"

#include <algorithm>

#include "collector/events/demangle.h"
#include "collector/report/page.h"

namespace coldtrace {
namespace {

constexpr size_t kLongest = 72;

// Empties the brackets that lie inside `kept` others.
std::string elide(std::string_view text, char open, char close, int kept) {
  std::string result;
  int depth = 0;
  for (const char letter : text) {
    if (letter == close && depth > 0 && --depth == kept) result += "…";
    if (depth <= kept) result += letter;
    if (letter == open) ++depth;
  }
  return result;
}

void erase_all(std::string& text, std::string_view part) {
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at))
    text.erase(at, part.size());
}

bool is_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

// All but the very first, which tells whose kernel it is.
std::string without_namespaces(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    size_t word = result.size();
    while (text.substr(at, 2) == "::" && word > 0 && is_word(result[word - 1])) --word;
    if (word > 0 && word < result.size()) {
      result.resize(word);
      ++at;
    } else {
      result += text[at];
    }
  }
  return result;
}

// "cutlass::Kernel2<cutlass_80_…>(…)" is known by the name inside.
std::string without_launcher(const std::string& text) {
  const size_t open = text.find('<');
  if (!text.starts_with("cutlass::Kernel") || open == text.npos) return text;
  const std::string inner = text.substr(open + 1, text.find('>') - open - 1);
  return std::ranges::all_of(inner, is_word) ? inner : text;
}

// Takes a name with one level of template arguments. The first often tells what the kernel does.
std::string with_first_argument(const std::string& text) {
  const size_t comma = text.find(',');
  const size_t close = text.rfind('>');
  return close != text.npos && text.find('<') < comma && comma < close
             ? text.substr(0, comma) + ", …" + text.substr(close)
             : text;
}

// Generated names differ at both ends.
std::string without_middle(const std::string& text) {
  const auto whole_letter = [&text](size_t at) {
    while (at > 0 && (text[at] & 0xc0) == 0x80) --at;
    return at;
  };
  return text.substr(0, whole_letter(kLongest * 2 / 3)) + "…" +
         text.substr(whole_letter(text.size() - kLongest / 3 + 1));
}

}  // namespace

std::string short_kernel_name(const std::string& name) {
  std::string text = demangle(name);
  if (text.starts_with("void ")) text.erase(0, 5);
  erase_all(text, "(anonymous namespace)::");
  text = without_launcher(text);
  const auto fits = [&text] { return columns(text) <= kLongest; };
  if (!fits()) text = elide(text, '(', ')', 0);
  if (!fits()) text = without_namespaces(text);
  for (int kept = 3; kept >= 1 && !fits(); --kept) text = elide(text, '<', '>', kept);
  if (!fits()) text = with_first_argument(text);
  if (!fits()) text = elide(text, '<', '>', 0);
  return fits() ? text : without_middle(text);
}

}  // namespace coldtrace
