#include "cli/situation.h"

namespace stowage::cli {

Situation::Situation(Input given, const DrainingCommand& command, Warnings& warnings)
    : input_(std::move(given)), trials_left_(command.trials) {
  const bool is_reported = !command.report.path.empty();
  if (is_reported) before_ = whatif::use_of_nodes(input_.cluster);
  if (!command.drain.empty()) drain_.emplace(input_.cluster, command.drain, warnings, command.drain_as);
  if (is_reported) nodes_ = input_.cluster.nodes;
}

io::Report::State Situation::state(std::string name, std::span<const Resources> held) const {
  return state(std::move(name), whatif::use_of_nodes(nodes_, held));
}

io::Report::State Situation::state(std::string name, std::vector<whatif::NodeUse> nodes) const {
  if (drain_) nodes = whatif::with_lost_nodes(std::move(nodes), before_, drain_->nodes());
  return {std::move(name), std::move(nodes)};
}

}  // namespace stowage::cli
