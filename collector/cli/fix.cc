#include <spdlog/fmt/fmt.h>

#include <boost/algorithm/string/trim.hpp>
#include <fstream>

#include "collector/cli/analyse.h"
#include "collector/cli/plan.h"
#include "collector/cli/terminal.h"
#include "collector/cli/traced_command.h"
#include "collector/cli/trial.h"
#include "collector/fix/fix_result.h"
#include "collector/fix/until.h"
#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

namespace fs = std::filesystem;

// An earlier result may be in use, so no folder that holds anything is written to.
FixFolder make_fix_folder(const std::string& given) {
  fs::path path = given.empty() ? "coldtrace-fix" : given;
  std::error_code error;
  for (int number = 2; given.empty() && fs::exists(path, error); ++number)
    path = fmt::format("coldtrace-fix-{}", number);
  if (fs::exists(path, error) && !(fs::is_directory(path, error) && fs::is_empty(path, error)))
    throw std::runtime_error(path.string() +
                             " exists, and is no empty folder; remove it, or give -o another name");
  if (const std::string whole = fs::absolute(path); printable(whole) != whole)
    throw std::runtime_error(
        whole + " cannot be written in a line of a Dockerfile or a unit; give -o a plainer path");
  fs::create_directories(path / "runs", error);
  if (error)
    throw std::runtime_error("cannot make " + path.string() + " (" + error.message() +
                             "); give -o a place that you may write to");
  return {fs::canonical(path)};
}

// The process whose first step ends last.
size_t slowest_starter(const Report& report) {
  const auto lateness = [](const ProcessSummary& one) {
    return std::pair(one.launches + one.graph_launches > 0, one.startup.began_at + one.startup.first_step);
  };
  return std::ranges::max_element(report.processes, {}, lateness) - report.processes.begin();
}

// Set `n` of a round has the first `n` fixes, so each fix is measured against the set before it.
class FixSession {
 public:
  explicit FixSession(const FixOptions& options)
      : options_(options),
        until_(normalised(options.until) == kFirstStep ? kFirstStep : boost::trim_copy(options.until)) {
    result_.folder = make_fix_folder(options.output);
    result_.until = until_ == kFirstStep ? "" : until_;
  }

  FixResult run() {
    say(
        fmt::format("this runs the command once to record it, once to fill caches, and {} with no fix and "
                    "with each fix that applies: "
                    "at most {} times. It gets no input, and its output goes to {}",
                    counted(options_.runs, "time", "times"), 2 + options_.runs * (3 + max_start_fixes()),
                    result_.folder.runs().string()));
    if (diagnose() && !result_.tried.empty() && fill_caches()) measure();
    if (result_.failure.empty()) confirm();
    keep_what_gains();
    return result_;
  }

 private:
  Variables variables_for(size_t count, bool only_caches = false) const {
    Variables all;
    for (const FixResult::Tried& one : std::span(result_.tried).first(count)) {
      if (!only_caches || one.fix.is_cache()) all.merge(variables_of(one.fix, result_.folder));
    }
    return all;
  }

  fs::path last_stem() const { return result_.folder.runs() / std::to_string(result_.runs); }

  Trial run_once(const std::string& purpose, Variables applied, bool is_for_diagnosis = false) {
    ++result_.runs;
    say(fmt::format("run {}{}: {}", result_.runs,
                    planned_runs_ != 0 ? fmt::format(" of {}", planned_runs_) : "", purpose));
    const Variables variables = found_.fresh_copy(result_.folder, std::move(applied));
    return run_trial({options_.command, until_, variables, last_stem(), is_for_diagnosis}, signals_, [this] {
      for (FixResult::Tried& one : result_.tried) one.gain.reset();
      keep_what_gains();
      say("stopped, so no fix is kept; the runs so far are in " + result_.folder.runs().string());
    });
  }

  bool fail(const Trial& trial, const std::string& when) {
    result_.failure = fmt::format("The command {}{}, so nothing is fixed. Its output is in {}.log.",
                                  trial.failure, when, last_stem().string());
    return false;
  }

  bool diagnose() {
    const Trial trial = run_once("recording", {}, true);
    if (!trial.failure.empty()) return fail(trial, "");
    const size_t process = slowest_starter(trial.report);
    result_.before = trial.cold_time;
    result_.left = fixes_left_to_user(trial.report, process);
    for (StartFix& fix : start_fixes(trial.report, process)) {
      if (fix.kind == StartFix::Kind::Plan)
        write_plan(make_plan({last_stem().string() + ".ctrace"}), result_.folder.plan());
      for (const fs::path& cache : fix.is_cache() ? files_of(fix, result_.folder) : std::vector<fs::path>())
        fs::create_directories(cache);
      result_.tried.push_back({std::move(fix)});
    }
    const size_t sets = result_.tried.empty() ? 0 : result_.tried.size() + 1;
    planned_runs_ = 1 + (has_caches() ? 1 : 0) + options_.runs * sets;
    return true;
  }

  bool has_caches() const {
    return std::ranges::any_of(result_.tried, [](const FixResult::Tried& one) { return one.fix.is_cache(); });
  }

  bool fill_caches() {
    if (!has_caches()) return true;
    const Trial trial = run_once("filling the caches", variables_for(result_.tried.size(), true));
    return trial.failure.empty() || fail(trial, " while it filled the caches");
  }

  // Those after it were to be measured on top of it.
  void give_up_from(size_t index, const Trial& trial) {
    result_.tried[index].objection =
        fmt::format("the command {}; see {}.log", trial.failure, last_stem().string());
    for (FixResult::Tried& later : std::span(result_.tried).subspan(index + 1)) {
      if (later.objection.empty()) later.objection = "it was not measured, since a fix above it failed";
    }
  }

  void measure() {
    struct Runs {
      std::vector<Nanos> times;
      Report all;
    };
    std::vector<Runs> sets(result_.tried.size() + 1);
    for (size_t round = 0; round < options_.runs; ++round) {
      // Every other round goes backwards, so that a drift of the machine favours no set.
      for (size_t turn = 0, turns = sets.size(); turn < turns; ++turn) {
        const size_t set = round % 2 == 0 ? turn : turns - 1 - turn;
        if (set >= sets.size()) continue;
        Trial trial =
            run_once(set == 0 ? "no fix" : "up to " + result_.tried[set - 1].fix.id, variables_for(set));
        if (!trial.failure.empty() && set == 0) return void(fail(trial, " in a run with no fix"));
        if (!trial.failure.empty()) {
          give_up_from(set - 1, trial);
          sets.resize(set);
          continue;
        }
        sets[set].times.push_back(trial.cold_time);
        std::ranges::move(trial.report.processes, std::back_inserter(sets[set].all.processes));
      }
    }
    result_.before = Gain::of(sets[0].times, sets[0].times).before;
    for (size_t set = 1; set < sets.size(); ++set) {
      FixResult::Tried& one = result_.tried[set - 1];
      one.gain = Gain::of(sets[set - 1].times, sets[set].times);
      // The others end their work with the start-up, so a change in the steps beside them is noise.
      if (one.fix.kind == StartFix::Kind::ExpandableSegments &&
          verdict_on(sets[set - 1].all, sets[set].all, 0).slows_steps())
        one.objection = "it makes the steps slower";
    }
  }

  // A fix that is not kept may have been what a later one made up for. Then the kept ones are measured alone.
  void confirm() {
    if (std::ranges::is_partitioned(result_.tried, &FixResult::Tried::is_kept)) return;
    planned_runs_ = result_.runs + 2 * options_.runs;
    std::array<std::vector<Nanos>, 2> times;
    for (size_t turn = 0; turn < 2 * options_.runs; ++turn) {
      const bool with_fixes = (turn + 1) / 2 % 2 != 0;
      const Trial trial = run_once(with_fixes ? "only the fixes that gained" : "no fix",
                                   with_fixes ? kept_variables() : Variables());
      if (!trial.failure.empty()) return void(fail(trial, " in the last runs"));
      times[with_fixes ? 1 : 0].push_back(trial.cold_time);
    }
    result_.together = Gain::of(times[0], times[1]);
    result_.before = result_.together->before;
    for (FixResult::Tried& one : result_.tried) {
      if (one.is_kept() && result_.together->trend() != Trend::Faster)
        one.objection = "it gains only on top of a fix that is not kept";
    }
  }

  Variables kept_variables() const {
    Variables all;
    for (const FixResult::Tried& one : result_.tried) {
      if (one.is_kept()) all.merge(variables_of(one.fix, result_.folder));
    }
    return all;
  }

  void keep_what_gains() {
    std::error_code ignored;
    fs::remove_all(result_.folder.scratch(), ignored);
    for (FixResult::Tried& one : result_.tried) {
      if (!result_.failure.empty()) one.gain.reset();
      for (const fs::path& file : one.is_kept() ? std::vector<fs::path>() : files_of(one.fix, result_.folder))
        fs::remove_all(file, ignored);
    }
    result_.variables = kept_variables();
    if (!result_.variables.contains("COLDTRACE_PLAN")) return;
    result_.agent = agent_library();
    fs::copy_file(result_.agent, result_.folder.root / result_.agent.filename());
    result_.variables.merge(preload_variables());
    result_.variables["COLDTRACE_LEVEL"] = "off";
    result_.variables.merge(tied_variables());
  }

  const FixOptions& options_;
  std::string until_;
  FoundCaches found_;
  Signals signals_;
  FixResult result_;
  size_t planned_runs_ = 0;
};

}  // namespace

int run_fix(const FixOptions& options) {
  if (options.command.empty()) throw std::runtime_error("no command to fix; use coldtrace fix -- CMD...");
  const FixResult result = FixSession(options).run();
  std::ofstream(result.folder.root / "result.txt") << fix_text(result, false);
  print(options.json ? fix_json(result) : fix_text(result, wants_colour(STDOUT_FILENO)));
  return result.failure.empty() ? 0 : kExitFailedCheck;
}

}  // namespace coldtrace
