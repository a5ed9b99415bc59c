#include "collector/cli/view.h"

#include <fcntl.h>
#include <spawn.h>

#include <cstring>
#include <filesystem>

#include "collector/cli/new_file.h"
#include "collector/cli/terminal.h"
#include "collector/cli/trace_files.h"
#include "collector/cli/verbs.h"
#include "collector/host/descriptor.h"
#include "collector/report/html_report.h"
#include "collector/report/view_data.h"

namespace coldtrace {
namespace {

std::string last_name_in(const std::string& path) {
  const std::filesystem::path whole = std::filesystem::absolute(path).lexically_normal();
  return whole.has_filename() ? whole.filename() : whole.parent_path().filename();
}

std::string free_page_name(const std::string& trace) {
  std::string stem = last_name_in(trace);
  for (const std::string_view ending : {".gz", ".ctrace", ".json", ".sqlite"}) {
    if (stem.ends_with(ending)) stem.resize(stem.size() - ending.size());
  }
  std::string name = stem + ".html";
  std::error_code ignored;
  for (int suffix = 2; std::filesystem::exists(name, ignored); ++suffix)
    name = stem + "." + std::to_string(suffix) + ".html";
  return name;
}

// It does not wait: the command may be the browser itself.
bool open_in_browser(const std::string& path) {
  std::string command = environment("BROWSER");
  if (command.empty() && environment("DISPLAY").empty() && environment("WAYLAND_DISPLAY").empty())
    return false;
  if (command.empty() || command.find_first_of(" :%") != std::string::npos) command = "xdg-open";
  std::string page = std::filesystem::absolute(path);
  const std::array<char*, 3> arguments = {command.data(), page.data(), nullptr};
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&quiet, stream, "/dev/null", O_RDWR, 0);
  const int error = posix_spawnp(nullptr, command.c_str(), &quiet, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&quiet);
  return error == 0;
}

}  // namespace

std::string page_of(const std::vector<std::string>& paths, AnalysisOptions options) {
  std::map<ProcessId, Definitions> definitions;
  options.definitions = &definitions;
  const Report report = analyse(paths, options);
  Exhibits exhibits{definitions, Excerpts(report)};
  read_traces(paths, [&](const Batch& batch) { exhibits.consume(batch); });
  const std::string others = paths.size() > 1 ? " and " + std::to_string(paths.size() - 1) + " more" : "";
  return html_report(view_data(last_name_in(paths.at(0)) + others, report, exhibits));
}

int run_view(const ViewOptions& options) {
  const std::string output = options.output.empty() ? free_page_name(options.paths.at(0)) : options.output;
  check_output(output, options.force, options.paths);
  const std::string page = page_of(options.paths, {options.units});
  write_new_file(output, [&](const std::string& draft) {
    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || !write_all(file.get(), page)) throw std::runtime_error(std::strerror(errno));
  });
  const bool needs_hint = !options.no_open && !open_in_browser(output);
  say("wrote " + output + (needs_hint ? "; open it in a browser, on any machine" : ""));
  return 0;
}

}  // namespace coldtrace
