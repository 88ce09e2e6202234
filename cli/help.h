#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command_words.h"

namespace stowage::cli {

/// What `stowage --help` prints: the commands by task, each with its first example.
std::string overview(const std::vector<CommandWords>& commands);

/// stowage(1), in roff.
std::string manual_page(std::string_view version, const std::vector<CommandWords>& commands);

}  // namespace stowage::cli
