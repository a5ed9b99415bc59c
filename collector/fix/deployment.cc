#include "collector/fix/deployment.h"

#include <spdlog/fmt/fmt.h>

#include <boost/algorithm/string/replace.hpp>

#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

std::string escaped(std::string text,
                    std::initializer_list<std::pair<const char*, const char*>> replacements) {
  for (const auto& [from, to] : replacements) boost::replace_all(text, from, to);
  return text;
}

std::string for_env(const std::string& text) {
  return escaped(text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"$", "\\$"}});
}

// COPY reads a JSON string, and then expands what that held.
std::string for_copy(const std::string& text) {
  const std::string word = escaped(text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"'", "\\'"}, {"$", "\\$"}});
  return escaped(word, {{"\\", "\\\\"}, {"\"", "\\\""}});
}

// The compilers' caches hold their own paths, so the image must have them at the same place.
std::vector<std::string> copy_lines(const FixResult& result) {
  const std::filesystem::path& root = result.folder.root;
  const auto copy = [&](const std::filesystem::path& from, const std::filesystem::path& to) {
    return fmt::format(R"(COPY ["{}", "{}"])", for_copy(root.filename() / from), for_copy(to));
  };
  std::vector<std::string> lines;
  // Bytecode is found by its source's path, and trusted by its date.
  if (result.variables.contains("PYTHONPYCACHEPREFIX"))
    lines.emplace_back(
        "# The bytecode fits only the Python that it was made with, so run coldtrace fix in this image.");
  for (const FixResult::Tried& one : result.tried) {
    for (const std::filesystem::path& file :
         one.is_kept() ? files_of(one.fix, result.folder) : std::vector<std::filesystem::path>())
      lines.push_back(copy(file.lexically_relative(root), file));
  }
  if (!result.agent.empty()) lines.push_back(copy(result.agent.filename(), result.agent));
  return lines;
}

}  // namespace

std::vector<Deployment> deployments_of(const FixResult& result) {
  if (result.variables.empty()) return {};
  Deployment shell{"shell", "In a shell:"};
  Deployment docker{"dockerfile",
                    "In a Dockerfile, built in " + result.folder.root.parent_path().string() + ":",
                    copy_lines(result)};
  Deployment systemd{"systemd", "In a systemd unit:", {"[Service]"}};
  for (const auto& [name, value] : result.variables) {
    shell.lines.push_back(fmt::format("export {}={}", name, shell_word(value)));
    docker.lines.push_back(fmt::format(R"(ENV {}="{}")", name, for_env(value)));
    systemd.lines.push_back(fmt::format(R"(Environment="{}={}")", name,
                                        escaped(value, {{"\\", "\\\\"}, {"\"", "\\\""}, {"%", "%%"}})));
  }
  return {shell, docker, systemd};
}

}  // namespace coldtrace
