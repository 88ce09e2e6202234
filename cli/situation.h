#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/commands.h"

namespace stowage::cli {

/// The cluster that a question is asked of: the input after `--drain`. For a report, it remembers how that was before.
class Situation {
 public:
  Situation(Input given, const DrainingCommand& command, Warnings& warnings);

  const Input& input() const { return input_; }
  /// A copy for each trial but the last, which gets the input itself.
  Input take_input() { return --trials_left_ == 0 ? std::move(input_) : input_; }

  /// Null without `--drain`.
  const whatif::Drain* drain() const { return drain_ ? &*drain_ : nullptr; }

  /// Only if a report is wanted. `held` is by node of `input()`.
  io::Report::State before() const { return {"Before", before_}; }
  io::Report::State state(std::string name, std::span<const Resources> held) const;
  io::Report::State state(std::string name, std::vector<whatif::NodeUse> nodes) const;

 private:
  Input input_;
  std::uint32_t trials_left_;
  std::optional<whatif::Drain> drain_;
  std::vector<whatif::NodeUse> before_;
  std::vector<Node> nodes_;
};

}  // namespace stowage::cli
