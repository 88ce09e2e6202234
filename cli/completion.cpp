#include "cli/completion.h"

#include <fmt/format.h>

namespace stowage::cli {
namespace {

/// If there are none, it takes files.
std::vector<std::string> argument_choices(const CommandWords& command) {
  return command.arguments.empty() ? std::vector<std::string>() : command.arguments.front().choices;
}

std::string bash_script(const std::vector<CommandWords>& commands) {
  std::string names;
  std::string cases;
  for (const CommandWords& command : commands) {
    const std::string& name = command.name;
    const std::vector<std::string> arguments = argument_choices(command);
    names += name + ' ';
    std::string spellings;
    for (const CommandWords::Option& flag : command.flags) {
      spellings += fmt::format("{} ", fmt::join(flag.spellings, " "));
      if (flag.value.empty()) continue;
      cases += fmt::format("    {0}:{1}:*) words='{2}' ;;\n", name, fmt::join(flag.spellings, ":*|" + name + ':'),
                           fmt::join(flag.choices, " "));
    }
    cases += fmt::format("    {0}:*:-*) words='{1}' ;;\n    {0}:*) words='{2}' ;;\n", name, spellings,
                         fmt::join(arguments, " "));
  }
  return fmt::format(R"(_stowage() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  case ${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD-1]}}:$word in
{}  esac
  ((COMP_CWORD > 1)) || words='{}--help --version'
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _stowage stowage
)",
                     cases, names);
}

std::string fish_script(const std::vector<CommandWords>& commands) {
  std::string script;
  for (const CommandWords& command : commands) {
    const std::string& name = command.name;
    const std::vector<std::string> arguments = argument_choices(command);
    const std::string within = fmt::format("complete -c stowage -n '__fish_seen_subcommand_from {}'", name);
    script += fmt::format("complete -c stowage -n __fish_use_subcommand -f -a {}\n", name);
    if (!arguments.empty()) script += fmt::format("{} -f -a '{}'\n", within, fmt::join(arguments, " "));
    for (const CommandWords::Option& flag : command.flags) {
      script += within;
      for (const std::string& each : flag.spellings)
        script += each.starts_with("--") ? " -l " + each.substr(2) : " -s " + each.substr(1);
      script += !flag.choices.empty() ? fmt::format(" -x -a '{}'\n", fmt::join(flag.choices, " "))
                : !flag.value.empty() ? " -r\n"
                                      : "\n";
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const std::vector<CommandWords>& commands) {
  if (shell == "fish") return fish_script(commands);
  return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") + bash_script(commands);
}

}  // namespace stowage::cli
