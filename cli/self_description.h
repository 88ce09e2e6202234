// The commands that describe the program itself.
#pragma once

#include <CLI/CLI.hpp>
#include <absl/strings/str_split.h>

#include "cli/completion.h"
#include "cli/flags.h"
#include "cli/help.h"
#include "io/write/output.h"

namespace stowage::cli {

inline CommandWords::Option words_of(const CLI::Option& option) {
  CommandWords::Option words{.description = option.get_description(),
                             .is_required = option.get_required(),
                             .is_repeatable = option.get_items_expected_max() > 1};
  if (option.get_items_expected_max() > 0) words.value = option.get_type_name();
  if (const std::string& type = words.value; type.ends_with('}'))
    words.choices = absl::StrSplit(type.substr(type.find('{')), absl::ByAnyChar("{,}"), absl::SkipEmpty());
  words.offered_words = words.choices;
  for (const std::string& form : std::vector<std::string>(absl::StrSplit(words.value, '|', absl::SkipEmpty()))) {
    words.takes_files |= form == "FILE";
    if (form == "WORKLOAD") words.offered_words = bench::workload_names();
    if (form.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == std::string::npos && form != "-")
      words.offered_words.push_back(form);
  }
  for (const std::string& name : option.get_snames()) words.spellings.push_back('-' + name);
  for (const std::string& name : option.get_lnames()) words.spellings.push_back("--" + name);
  return words;
}

inline std::vector<CommandWords> commands_of(const CLI::App& root) {
  std::vector<CommandWords> commands;
  for (const CLI::App* app : root.get_subcommands({})) {
    CommandWords& words =
        commands.emplace_back(CommandWords{app->get_name(), app->get_group(), app->get_description()});
    words.notes = app->get_footer();
    for (const CLI::Option* option : app->get_options())
      (option->nonpositional() ? words.flags : words.arguments).push_back(words_of(*option));
  }
  return commands;
}

/// Must come after all other commands.
inline void add_self_description(CLI::App& root, const std::string& version) {
  const auto write = [](const std::string& text) {
    io::write_file("-", [&](io::Output& out) { out.write_verbatim(text); });
  };
  const std::string task = "Set up your shell";
  CLI::App& completion = *root.add_subcommand("completion", "Write a script that completes commands and flags");
  const auto complete = [=, &root](const std::string& shell) { write(completion_script(shell, commands_of(root))); };
  one_of({"bash", "zsh", "fish"}, completion.add_option_function<std::string>("shell", complete)->required());
  completion.group(task)->footer(
      "Examples:\n  source <(stowage completion bash)\n  source <(stowage completion zsh)\n"
      "  stowage completion fish | source");

  root.add_subcommand("man", "Write the manual page, which has every command and flag")
      ->callback([=, &root] { write(manual_page(version, commands_of(root))); })
      ->group(task)
      ->footer("Example:\n  stowage man | man -l -");
  root.formatter_fn(
      [](const CLI::App* app, const std::string&, CLI::AppFormatMode) { return overview(commands_of(*app)); });
}

}  // namespace stowage::cli
