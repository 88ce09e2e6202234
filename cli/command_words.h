// What the command line declares, for the help, the manual page and completion.
#pragma once

#include <string>
#include <vector>

namespace stowage::cli {

struct CommandWords {
  struct Option {
    std::vector<std::string> spellings;  ///< With their dashes. An argument has none.
    std::string value;                   ///< Such as "FILE". Empty if it takes none.
    std::vector<std::string> choices;
    std::vector<std::string> offered_words;  ///< By completion: the choices, or such words as "node" of "LABEL|node".
    std::string description;
    bool takes_files = false;
    bool is_required = false;
    bool is_repeatable = false;
  };

  std::string name;
  std::string task;  ///< The heading that it stands under.
  std::string description;
  std::vector<Option> flags;
  std::vector<Option> arguments;
  std::string notes;  ///< Paragraphs, in which examples are indented.
};

}  // namespace stowage::cli
