#include <CLI/CLI.hpp>

#include "collector/cli/analyse.h"
#include "collector/cli/completion.h"
#include "collector/cli/option_values.h"
#include "collector/cli/terminal.h"
#include "collector/cli/traced_command.h"
#include "collector/cli/verbs.h"

namespace coldtrace {
namespace {

// The option's value becomes the name as it is spelt here.
CLI::Validator one_of(const std::vector<std::string>& names) { return CLI::IsMember(names, normalised); }

void add_unit_names(CLI::App& verb, UnitOptions& units) {
  const auto trimmed = [](const std::string& name) { return CLI::detail::trim_copy(name); };
  verb.add_option("--step", units.step,
                  "Take the NVTX ranges of this name as the steps; * stands for any text")
      ->transform(trimmed)
      ->type_name("NAME");
  verb.add_option("--request", units.request, "Take those of this name as requests, which may overlap")
      ->transform(trimmed)
      ->type_name("NAME");
}

void add_hang_after(CLI::App& verb, std::string& time) {
  verb.add_option("--hang-after", time,
                  "Call it a hang after this long with no progress; by default 2s, and ten times the p99")
      ->type_name("TIME");
}

void add_units(CLI::App& verb, UnitOptions& units) {
  verb.add_option("--warmup-until", units.warmup_until,
                  "End warm-up this long after the first GPU call, or at this NVTX mark or range")
      ->type_name("TIME|MARK");
  add_unit_names(verb, units);
}

void add_record(CLI::App& app, RecordOptions& options) {
  CLI::App* verb =
      app.add_subcommand("record", "Trace a command and its child processes into one file, and report");
  verb->add_option("-o,--output", options.output, "The trace file; %p is the pid and %h the host")
      ->type_name("FILE");
  verb->add_option("--level", options.level, "How much to record")->transform(one_of({"full", "light"}));
  add_hang_after(*verb, options.hang_after);
  verb->add_flag("--graph-nodes", options.graph_nodes, "Time each node of a graph, which slows graphs down");
  verb->add_flag("--force", options.force, "Overwrite the trace file");
  verb->footer("The command comes last: coldtrace record [OPTIONS] -- CMD...");
}

void add_attach(CLI::App& app, AttachOptions& options) {
  CLI::App* verb = app.add_subcommand(
      "attach", "Say where a running process hangs, or else trace it for a time and report");
  verb->add_option("pid", options.pids, "The process, or each rank of a job")
      ->required()
      ->check(CLI::PositiveNumber);
  verb->add_flag("--inject", options.inject, "If it has no agent, load one with ptrace, at a small risk");
  verb->add_flag("--assume-no-capture", options.assume_no_capture,
                 "Attach to an injected process whose GPU is never idle; this ruins an open stream capture");
  verb->add_option("--duration", options.duration,
                   "Detach after this long, such as 30s, and not only at Ctrl-C")
      ->type_name("TIME");
  add_hang_after(*verb, options.hang_after);
  verb->add_option("-o,--output", options.output, "The trace file; %p is the pid and %h the host")
      ->type_name("FILE");
  verb->add_option("--level", options.level, "How much to record")->transform(one_of({"full", "light"}));
  verb->add_flag("--force", options.force, "Overwrite the trace file");
  verb->footer("The safe way is to start the program with COLDTRACE_LEVEL=off LD_PRELOAD=libcoldtrace.so");
}

void add_serve(CLI::App& app, ServeOptions& options) {
  CLI::App* verb = app.add_subcommand(
      "serve", "Watch a host's services: log findings, save traces of them, and serve metrics");
  verb->add_option("--dir", options.folder, "Where the traces go")->required()->type_name("DIR");
  verb->add_option("--socket", options.socket,
                   "The value for COLDTRACE_SOCKET; by default DIR/coldtrace.sock")
      ->type_name("PATH");
  verb->add_option("--listen", options.listen, "For the viewer, /metrics, /findings and /healthz")
      ->type_name("ADDRESS:PORT")
      ->capture_default_str();
  verb->add_option("--token-file", options.token_file,
                   "Holds a token that opens the viewer and /findings to other users and hosts")
      ->type_name("FILE");
  verb->add_option("--disk-budget", options.disk_budget, "The most that the traces take; the oldest go first")
      ->type_name("SIZE")
      ->capture_default_str();
  verb->add_option("--memory-budget", options.memory_budget,
                   "Past this much memory, the busiest programs' analyses start afresh")
      ->type_name("SIZE")
      ->capture_default_str();
  verb->add_option("--keep", options.keep, "How much of each process to keep in memory, and so in a trace")
      ->type_name("TIME")
      ->capture_default_str();
  verb->add_option("--otlp", options.otlp, "Also send findings and slow requests to this OTLP/HTTP receiver")
      ->check([](const std::string& value) { return value.empty() ? "it is empty" : ""; })
      ->type_name("URL");
  add_unit_names(*verb, options.units);
  add_hang_after(*verb, options.units.hang_after);
}

void add_traces(CLI::App& verb, std::vector<std::string>& paths) {
  verb.add_option("files", paths,
                  "Traces, also of Nsight Systems (SQLite) or PyTorch (JSON), or folders of them")
      ->required()
      ->type_name("FILE|DIR");
}

void add_report(CLI::App& app, ReportOptions& options) {
  CLI::App* verb =
      app.add_subcommand("report", "Say what stalled in a trace, what it cost, and what to change");
  add_traces(*verb, options.paths);
  verb->add_flag("--json", options.json, "Print one JSON object");
  verb->add_flag("--all", options.all, "Show the minor findings too");
  verb->add_option("--deadline", options.deadline, "List every step or request that took longer, such as 1ms")
      ->type_name("TIME");
  add_hang_after(*verb, options.units.hang_after);
  add_units(*verb, options.units);
}

void add_check(CLI::App& app, CheckOptions& options) {
  CLI::App* verb = app.add_subcommand("check", "Fail if a trace has a warning after warm-up: a gate for CI");
  add_traces(*verb, options.paths);
  verb->add_option("--fail-on", options.kinds, "Fail only on these kinds, over the whole run: " + all_kinds())
      ->allow_extra_args(false)
      ->type_name("KIND,...");
  verb->add_flag("--after-warmup", options.after_warmup, "With --fail-on, still look only after warm-up");
  verb->add_option("--max-stall", options.max_stall,
                   "Forgive findings whose worst case is shorter, such as 5ms")
      ->type_name("TIME");
  verb->add_option("--deadline", options.deadline, "Also fail if a step or request took longer, such as 1ms")
      ->type_name("TIME");
  add_hang_after(*verb, options.units.hang_after);
  add_units(*verb, options.units);
}

void add_compare(CLI::App& app, CompareOptions& options) {
  CLI::App* verb = app.add_subcommand("compare", "Say what changed between two runs: did the fix work?");
  verb->add_option("before", options.before, "A trace, or a folder of them")->required();
  verb->add_option("after", options.after, "Likewise")->required();
  verb->add_option("--fail-if-slower", options.fail_if_slower,
                   "Give status 1 if it is slower by this much, such as 5%, and beyond the noise")
      ->check([](const std::string& value) { return value.empty() ? "it is empty" : ""; })
      ->type_name("PERCENT");
  verb->add_flag("--json", options.json, "Print one JSON object");
  add_units(*verb, options.units);
}

void add_view(CLI::App& app, ViewOptions& options) {
  CLI::App* verb =
      app.add_subcommand("view", "Show where the time went, with each finding's timeline, as one HTML file");
  add_traces(*verb, options.paths);
  verb->add_option("-o,--output", options.output, "The page; by default it is named after the trace")
      ->type_name("FILE");
  CLI::Option* compare =
      verb->add_flag("--compare", options.compare, "Compare two traces or folders: before and after");
  verb->add_option("--from", options.from,
                   "Show every event from this time after the first GPU call, such as 2.5s")
      ->excludes(compare)
      ->type_name("TIME");
  verb->add_option("--to", options.to, "Show every event until this time")
      ->excludes(compare)
      ->type_name("TIME");
  verb->add_flag("--no-open", options.no_open, "Do not start a browser");
  verb->add_flag("--force", options.force, "Overwrite the page");
  add_hang_after(*verb, options.units.hang_after);
  add_units(*verb, options.units);
}

void add_export(CLI::App& app, ExportOptions& options) {
  CLI::App* verb = app.add_subcommand("export", "Write a trace and its findings for other tools");
  add_traces(*verb, options.paths);
  verb->add_option("--format", options.format, "What to write")
      ->required()
      ->transform(one_of({"perfetto", "sqlite", "parquet", "otlp"}));
  verb->add_option("-o,--output", options.output, "The new file; for parquet, the folder of a data set")
      ->required()
      ->type_name("FILE|DIR");
  verb->add_flag("--force", options.force, "Overwrite it");
  add_units(*verb, options.units);
}

void add_plan(CLI::App& app, PlanOptions& options) {
  CLI::App* verb = app.add_subcommand(
      "plan", "Write the plan with which the agent starts CUDA and loads code in the background");
  verb->add_option("files", options.paths, "Traces of the program from its start, or folders of them")
      ->required()
      ->type_name("FILE|DIR");
  verb->add_option("-o,--output", options.output, "The new file")->required()->type_name("FILE");
  verb->add_flag("--force", options.force, "Overwrite it");
  verb->footer("Use it with: COLDTRACE_PLAN=FILE COLDTRACE_LEVEL=off LD_PRELOAD=libcoldtrace.so ./app");
}

void add_fix(CLI::App& app, FixOptions& options) {
  constexpr size_t kMaxRuns = 100;
  CLI::App* verb = app.add_subcommand(
      "fix", "Find the settings and caches that shorten a command's start, and measure each");
  verb->add_option("-o,--output", options.output,
                   "A new folder for the caches and the plan; by default coldtrace-fix")
      ->type_name("DIR");
  verb->add_option("--runs", options.runs, "How many times to run the command with each fix, and with none")
      ->check(CLI::Range(size_t{1}, kMaxRuns))
      ->type_name("N")
      ->capture_default_str();
  verb->add_option("--until", options.until,
                   "End a service with SIGTERM after its first step, or at this NVTX mark or range")
      ->check([](const std::string& value) { return normalised(value).empty() ? "it is empty" : ""; })
      ->type_name("first-step|MARK");
  verb->add_flag("--json", options.json, "Print one JSON object");
  verb->footer(
      "The command comes last: coldtrace fix [OPTIONS] -- CMD...\nIt runs many times, with no input; to give "
      "it some, use sh -c 'CMD < FILE'.");
}

// CLI11 would read a word like [a,b] as a list, so the traced command never passes through it.
int split_off_command(int argc, char** argv, std::vector<std::string>& command) {
  for (int index = 2; index < argc; ++index) {
    const std::string_view word = argv[index];
    if (word == "-o" || word == "--output" || word == "--level" || word == "--runs" || word == "--until" ||
        word == "--hang-after") {
      ++index;
    } else if (word == "--" || !word.starts_with('-')) {
      command.assign(argv + index + (word == "--" ? 1 : 0), argv + argc);
      return index;
    }
  }
  return argc;
}

std::vector<VerbSyntax> syntax_of(const CLI::App& app) {
  std::vector<VerbSyntax> verbs;
  for (const CLI::App* verb : app.get_subcommands({})) {
    VerbSyntax& syntax = verbs.emplace_back(VerbSyntax{verb->get_name(), verb->get_description()});
    for (const CLI::Option* option : verb->get_options()) {
      VerbSyntax::Option one{.help = option->get_description(),
                             .takes_value = option->get_items_expected_max() > 0};
      for (const std::string& name : option->get_snames()) one.names.push_back("-" + name);
      for (const std::string& name : option->get_lnames()) one.names.push_back("--" + name);
      // The type of an option from one_of() ends with its names in braces.
      const std::string type = option->get_type_name();
      if (const size_t open = type.find('{'); open != std::string::npos)
        one.choices = CLI::detail::split(type.substr(open + 1, type.size() - open - 2), ',');
      if (!one.names.empty() || !one.choices.empty()) syntax.options.push_back(std::move(one));
    }
  }
  return verbs;
}

int run(int argc, char** argv, std::string_view verb) {
  if (verb == "collect") return run_collect();
  if (verb == "probe") return run_probe();

  CLI::App app("coldtrace finds what stalls a CUDA program, and says how to fix it.", "coldtrace");
  app.set_version_flag("--version", "coldtrace " COLDTRACE_VERSION);
  app.add_flag_callback(
      "--agent-path", [] { throw CLI::CallForVersion(agent_library(), 0); },
      "Print the library for LD_PRELOAD");
  app.footer("Or, with no command: LD_PRELOAD=libcoldtrace.so ./app");
  app.require_subcommand(0, 1);
  RecordOptions record;
  PlanOptions plan;
  FixOptions fix;
  AttachOptions attach;
  ServeOptions serve;
  ReportOptions report;
  CheckOptions check;
  CompareOptions compare;
  ViewOptions view;
  ExportOptions exported;
  int pid = 0;
  add_record(app, record);
  add_attach(app, attach);
  add_serve(app, serve);
  add_report(app, report);
  add_check(app, check);
  add_compare(app, compare);
  add_fix(app, fix);
  add_plan(app, plan);
  add_view(app, view);
  add_export(app, exported);
  app.add_subcommand("doctor", "Say what works on this machine, and how to mend the rest")
      ->add_option("pid", pid, "Also look at this process")
      ->check(CLI::PositiveNumber);
  std::string shell;
  app.add_subcommand("completion", "Print the script that makes a shell complete coldtrace's words")
      ->add_option("shell", shell, "Its name")
      ->required()
      ->transform(one_of({"bash", "zsh", "fish"}));
  try {
    app.parse(verb == "record" || verb == "fix"
                  ? split_off_command(argc, argv, verb == "fix" ? fix.command : record.command)
                  : argc,
              argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::string topic = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    throw std::runtime_error(std::string(error.what()) + "; see coldtrace " + topic + "--help");
  }
  if (app.got_subcommand("record")) return run_record(record);
  if (app.got_subcommand("attach")) return run_attach(attach);
  if (app.got_subcommand("serve")) return run_serve(serve);
  if (app.got_subcommand("report")) return run_report(report);
  if (app.got_subcommand("check")) return run_check(check);
  if (app.got_subcommand("compare")) return run_compare(compare);
  if (app.got_subcommand("fix")) return run_fix(fix);
  if (app.got_subcommand("plan")) return run_plan(plan);
  if (app.got_subcommand("view")) return run_view(view);
  if (app.got_subcommand("export")) return run_export(exported);
  if (app.got_subcommand("doctor")) return run_doctor(pid != 0 ? std::optional(pid) : std::nullopt);
  if (app.got_subcommand("completion")) {
    print(completion_script(shell, syntax_of(app)));
    return 0;
  }
  std::cerr << app.help();
  return kExitBadInput;
}

}  // namespace
}  // namespace coldtrace

int main(int argc, char** argv) {
  coldtrace::reserve_standard_descriptors();
  const std::string_view verb = argc > 1 ? argv[1] : "";
  try {
    return coldtrace::run(argc, argv, verb);
  } catch (const std::exception& error) {
    const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    coldtrace::say(lacks_memory ? "out of memory; raise the limit shown by ulimit -v, or give fewer traces"
                                : error.what());
    return verb == "record" ? coldtrace::kExitOwnFailure : coldtrace::kExitBadInput;
  }
}
