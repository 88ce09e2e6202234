#include "cli/completion.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

namespace stowage::cli {
namespace {

using Option = CommandWords::Option;

/// A command has at most one, though it may be repeatable.
Option argument_of(const CommandWords& command) {
  return command.arguments.empty() ? Option() : command.arguments.front();
}

std::string offered_for(const Option& option) { return fmt::to_string(fmt::join(option.offered_words, " ")); }

std::string bash_offer(const Option& option) {
  return fmt::format("words='{}'{}", offered_for(option), option.takes_files ? " files=1" : "");
}

/// bash makes a word of the = in --output=json.
std::string bash_script(const std::vector<CommandWords>& commands) {
  std::string names;
  std::string cases;
  for (const CommandWords& command : commands) {
    const std::string& name = command.name;
    names += name + ' ';
    std::string spellings;
    for (const Option& flag : command.flags) {
      spellings += fmt::format("{} ", fmt::join(flag.spellings, " "));
      if (flag.value.empty()) continue;
      cases +=
          fmt::format("    {}:{}:*) {} ;;\n", name, fmt::join(flag.spellings, ":*|" + name + ':'), bash_offer(flag));
    }
    cases += fmt::format("    {0}:*:-*) words='{1}' ;;\n    {0}:*) {2} ;;\n", name, spellings,
                         bash_offer(argument_of(command)));
  }
  return fmt::format(R"(_stowage() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD-1]}} words= files=
  [[ $word != = ]] || word=
  [[ $before != = ]] || before=${{COMP_WORDS[COMP_CWORD-2]}}
  case ${{COMP_WORDS[1]}}:$before:$word in
{0}    help:*) words='{1}' ;;
  esac
  ((COMP_CWORD > 1)) || words='{1}--help --version' files=
  COMPREPLY=($(compgen -P "${{word%"${{word##*,}}"}}" -W "$words" -- "${{word##*,}}"))
  [[ $files ]] || return 0
  compopt -o default 2>/dev/null
  ((${{#COMPREPLY[@]}} == 0)) || mapfile -t -O ${{#COMPREPLY[@]}} COMPREPLY < <(compgen -f -- "$word")
}}
complete -F _stowage stowage
)",
                     cases, names);
}

std::string zsh_quoted(const std::string& text) { return '\'' + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + '\''; }

std::string zsh_action(const Option& option) {
  if (option.offered_words.empty()) return option.takes_files ? "_files" : " ";
  if (option.takes_files) return fmt::format("{{compadd {}; _files}}", offered_for(option));
  return "_sequence compadd - " + offered_for(option);
}

/// It works from a folder of $fpath, where it is the body of _stowage, and with `source`.
std::string zsh_script(const std::vector<CommandWords>& commands) {
  std::string names;
  std::string cases;
  for (const CommandWords& command : commands) {
    names += "\n    " + zsh_quoted(command.name + ':' + command.description);
    cases += fmt::format("    {}) _arguments", command.name);
    for (const Option& flag : command.flags) {
      const std::string description = absl::StrReplaceAll(flag.description, {{"[", "\\["}, {"]", "\\]"}});
      for (const std::string& spelling : flag.spellings) {
        const bool takes_value = !flag.value.empty();
        cases += " \\\n      " + zsh_quoted(fmt::format("{}{}{}[{}]{}", flag.is_repeatable ? "*" : "", spelling,
                                                        takes_value && spelling.starts_with("--") ? "=" : "",
                                                        description, takes_value ? ": :" + zsh_action(flag) : ""));
      }
    }
    for (const Option& argument : command.arguments)
      cases += " \\\n      " + zsh_quoted((argument.is_repeatable ? "*: :" : ": :") + zsh_action(argument));
    cases += " ;;\n";
  }
  return fmt::format(R"(#compdef stowage
_stowage() {{
  local -a names=({})
  if ((CURRENT == 2)) || [[ $words[2] == help ]]; then
    _describe command names
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _stowage ]]; then _stowage "$@"; else compdef _stowage stowage; fi
)",
                     names, cases);
}

std::string fish_quoted(const std::string& text) {
  return '\'' + absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}}) + '\'';
}

std::string fish_offer(const Option& option) {
  return (option.takes_files ? " -F" : " -f") +
         (option.offered_words.empty() ? "" : " -a " + fish_quoted(offered_for(option)));
}

std::string fish_script(const std::vector<CommandWords>& commands) {
  std::string script = "complete -c stowage -f\n";
  for (const CommandWords& command : commands) {
    script +=
        fmt::format("complete -c stowage -n '__fish_use_subcommand; or __fish_seen_subcommand_from help' -a {} -d {}\n",
                    command.name, fish_quoted(command.description));
    const std::string within = fmt::format("complete -c stowage -n '__fish_seen_subcommand_from {}'", command.name);
    for (const Option& argument : command.arguments) script += within + fish_offer(argument) + '\n';
    for (const Option& flag : command.flags) {
      script += within;
      for (const std::string& each : flag.spellings)
        script += each.starts_with("--") ? " -l " + each.substr(2) : " -s " + each.substr(1);
      script +=
          fmt::format("{} -d {}\n", flag.value.empty() ? "" : " -r" + fish_offer(flag), fish_quoted(flag.description));
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const std::vector<CommandWords>& commands) {
  if (shell == "fish") return fish_script(commands);
  return shell == "zsh" ? zsh_script(commands) : bash_script(commands);
}

}  // namespace stowage::cli
