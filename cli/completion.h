#pragma once

#include <string>
#include <vector>

#include "cli/command_words.h"

namespace stowage::cli {

/// For "bash", "zsh" or "fish".
std::string completion_script(const std::string& shell, const std::vector<CommandWords>& commands);

}  // namespace stowage::cli
