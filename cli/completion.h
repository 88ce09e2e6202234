#pragma once

#include <string>
#include <vector>

namespace stowage::cli {

struct CommandWords {
  struct Flag {
    std::vector<std::string> spellings;  ///< With their dashes.
    std::vector<std::string> choices;
    bool takes_value = false;
  };

  std::string name;
  std::vector<Flag> flags;
  std::vector<std::string> arguments;  ///< If there are none, it takes files.
};

/// For "bash", "zsh" or "fish".
std::string completion_script(const std::string& shell, const std::vector<CommandWords>& commands);

}  // namespace stowage::cli
