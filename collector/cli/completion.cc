#include "collector/cli/completion.h"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

namespace coldtrace {
namespace {

// Where it offers nothing, bash completes the name of a file.
constexpr std::string_view kBash = R"sh(_coldtrace() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD-1]}} offers=
  if [[ $before == -- ]]; then
    COMPREPLY=($(compgen -c -- "$word"))
    return
  elif [[ " ${{COMP_WORDS[*]:0:$COMP_CWORD}} " == *" -- "* ]]; then
    offers=
  elif ((COMP_CWORD == 1)); then
    offers="{}--agent-path --help --version"
  else
    case "${{COMP_WORDS[1]}} $before $word" in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$offers" -- "$word"))
}}
complete -o default -F _coldtrace coldtrace
)sh";

std::string bash_script(const std::vector<VerbSyntax>& verbs) {
  std::string names;
  std::string cases;
  for (const VerbSyntax& verb : verbs) {
    names += verb.name + " ";
    std::vector<std::string> flags;
    for (const VerbSyntax::Option& option : verb.options) {
      flags.insert(flags.end(), option.names.begin(), option.names.end());
      if (!option.choices.empty())
        cases += fmt::format("      \"{} {} \"*) offers=\"{}\" ;;\n", verb.name,
                             option.names.empty() ? verb.name : option.names.back(),
                             fmt::join(option.choices, " "));
    }
    cases += fmt::format("      \"{} \"*\" -\"*) [[ $word == -* ]] && offers=\"{}\" ;;\n", verb.name,
                         fmt::join(flags, " "));
  }
  return fmt::format(kBash, names, cases);
}

std::string fish_script(const std::vector<VerbSyntax>& verbs) {
  const auto quoted = [](const std::string& text) {
    return "'" + boost::replace_all_copy(text, "'", "\\'") + "'";
  };
  std::string script;
  for (const VerbSyntax& verb : verbs) {
    script += fmt::format("complete -c coldtrace -n __fish_use_subcommand -f -a {} -d {}\n", verb.name,
                          quoted(verb.help));
    for (const VerbSyntax::Option& option : verb.options) {
      script += fmt::format("complete -c coldtrace -n '__fish_seen_subcommand_from {}'", verb.name);
      for (const std::string& name : option.names)
        script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (option.takes_value) script += " -r";
      if (!option.choices.empty()) script += fmt::format(" -f -a '{}'", fmt::join(option.choices, " "));
      script += " -d " + quoted(option.help) + "\n";
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const std::vector<VerbSyntax>& verbs) {
  if (shell == "fish") return fish_script(verbs);
  return (shell == "zsh" ? "autoload -Uz bashcompinit && bashcompinit\n" : "") + bash_script(verbs);
}

}  // namespace coldtrace
