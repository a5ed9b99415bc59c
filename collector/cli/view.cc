#include "collector/cli/view.h"

#include <fcntl.h>
#include <spawn.h>

#include <filesystem>

#include "collector/cli/new_file.h"
#include "collector/cli/terminal.h"
#include "collector/cli/trace_files.h"
#include "collector/cli/verbs.h"
#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"
#include "collector/view/comparison_page.h"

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

std::string command_for(const std::vector<std::string>& paths, const UnitOptions& units) {
  std::string command = "coldtrace view";
  for (const std::string& path : paths)
    command += " " + shell_word(path.starts_with('-') ? "./" + path : path);
  for (const auto& [flag, value] : {std::pair(" --step=", units.step),
                                    {" --request=", units.request},
                                    {" --warmup-until=", units.warmup_until},
                                    {" --hang-after=", units.hang_after}}) {
    if (!value.empty()) command += flag + shell_word(value);
  }
  return command;
}

std::optional<Interval> range_option(const ViewOptions& options) {
  const std::optional<Nanos> from = time_option("--from", options.from);
  const std::optional<Nanos> to = time_option("--to", options.to);
  if (!from && !to) return std::nullopt;
  const Interval range{from.value_or(0), to.value_or(kLatestTime)};
  if (range.length() <= 0)
    throw std::runtime_error("--to " + options.to +
                             " is not after --from; both count from the first GPU call");
  return range;
}

std::string page_of_comparison(const ViewOptions& options) {
  const std::vector<std::string>& paths = options.paths;
  if (paths.size() != 2)
    throw std::runtime_error("--compare takes two traces or folders: coldtrace view --compare BEFORE AFTER");
  // Each rank is compared with itself.
  const AnalysisOptions how{.units = options.units, .aggregates_ranks = false};
  const bool are_named_alike = last_name_in(paths[0]) == last_name_in(paths[1]);
  return comparison_page(analyse({paths[0]}, how), analyse({paths[1]}, how),
                         are_named_alike ? std::array{paths[0], paths[1]}
                                         : std::array{last_name_in(paths[0]), last_name_in(paths[1])});
}

}  // namespace

std::string page_of(const std::vector<std::string>& paths, AnalysisOptions options, PageOptions page) {
  std::map<ProcessId, Definitions> definitions;
  options.definitions = &definitions;
  const Report report = analyse(paths, options);
  if (page.range) {
    const Nanos end = coverage_of(report).duration;
    if (page.range->start >= end)
      throw std::runtime_error("--from is past the end of the trace, which is " + format_time(end) +
                               " after its first GPU call");
    page.range->end = std::min(page.range->end, end);
  }
  page.title = last_name_in(paths.at(0)) +
               (paths.size() > 1 ? " and " + std::to_string(paths.size() - 1) + " more" : "");
  page.command = command_for(paths, options.units);
  return trace_page({report, definitions, [&](const auto& consume) { read_traces(paths, consume); }}, page);
}

int run_view(const ViewOptions& options) {
  const std::optional<Interval> range = range_option(options);
  const std::string output = options.output.empty()
                                 ? free_page_name(options.compare ? "comparison" : options.paths.at(0))
                                 : options.output;
  check_output(output, options.force, options.paths);
  const std::string page = options.compare ? page_of_comparison(options)
                                           : page_of(options.paths, {options.units}, {.range = range});
  write_new_file(output, page);
  const bool needs_hint = !options.no_open && !open_in_browser(output);
  say("wrote " + output + (needs_hint ? "; open it in a browser, on any machine" : ""));
  return 0;
}

}  // namespace coldtrace
