// The subcommands. Each takes its parsed options and returns the exit status; main.cpp alone knows the flags.
#pragma once

#include <string>
#include <vector>

#include "host/place.h"

namespace stowage::cli {

enum ExitStatus { kSuccess = 0, kSomePodsUnplaced = 1, kBadInput = 2, kFailure = 3 };

struct PlaceCommand {
  std::vector<std::string> inputs;
  std::string config;
  std::string format = "table";
  host::PlaceOptions options;
  bool verify = false;

  ExitStatus run() const;
};

}  // namespace stowage::cli
