#include "collector/attach/live_process.h"

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "collector/events/base_name.h"
#include "collector/host/system.h"

namespace coldtrace {
namespace {

uint64_t hexadecimal(std::string_view text) {
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, 16);
  return number;
}

}  // namespace

bool Mapping::is_library(std::string_view prefix) const { return base_name(path).starts_with(prefix); }

LiveProcess::LiveProcess(int pid) : pid_(pid), status_(read_text(path("status"))) {
  if (status_.empty() ||
      (status("State:") == std::vector<std::string>{"Z", "(zombie)"} && status_number("Threads:") < 2))
    throw std::runtime_error("there is no process " + std::to_string(pid) +
                             "; find its pid with ps or nvidia-smi");
  pid_ = static_cast<int>(status_number("Tgid:"));
  status_ = read_text(path("status"));
}

std::vector<std::string> LiveProcess::status(std::string_view label) const {
  const std::vector<std::string_view> words = split(labelled(status_, label));
  return {words.begin(), words.end()};
}

int64_t LiveProcess::status_number(std::string_view label, size_t index) const {
  const std::vector<std::string> words = status(label);
  return index < words.size() ? number_in(words[index]) : 0;
}

std::vector<Mapping> LiveProcess::mappings() const {
  constexpr std::string_view kDeleted = " (deleted)";
  std::vector<Mapping> found;
  const std::string text = read_text(path("maps"));
  for (std::string_view line : split(text, "\n")) {
    if (line.ends_with(kDeleted)) line.remove_suffix(kDeleted.size());
    const std::vector<std::string_view> fields = split(line);
    if (fields.size() < 5) continue;
    found.push_back({hexadecimal(fields[0]), hexadecimal(fields[0].substr(fields[0].find('-') + 1)),
                     fields[1].find('x') != std::string_view::npos, hexadecimal(fields[2]),
                     fields.size() > 5 ? std::string(line.substr(fields[5].data() - line.data())) : ""});
  }
  return found;
}

bool LiveProcess::has_library(std::string_view prefix) const {
  return std::ranges::any_of(mappings(),
                             [prefix](const Mapping& mapping) { return mapping.is_library(prefix); });
}

std::string explain_ptrace_refusal(const LiveProcess& process) {
  if (geteuid() != 0 && process.user() != geteuid())
    return "it belongs to user " + std::to_string(process.user()) +
           "; run coldtrace as that user, or as root";
  const int64_t scope = number_in(read_text("/proc/sys/kernel/yama/ptrace_scope"));
  if (scope >= 3) return "Yama forbids ptrace until the next boot; restart the program with the agent";
  if (scope > 0) {
    return "Yama restricts ptrace; run coldtrace as root with CAP_SYS_PTRACE, or set "
           "kernel.yama.ptrace_scope to 0";
  }
  return "we may not trace it; run coldtrace as root with CAP_SYS_PTRACE (Docker: --cap-add SYS_PTRACE)";
}

}  // namespace coldtrace
