#include "whatif/mix_runs.h"

#include <algorithm>

namespace stowage::whatif {

MixRunner::MixRunner(const MixProblem& problem, Market& market, std::span<const Replicas> further, const Backlog& first)
    : problem_(problem), market_(market), further_(further), own_nodes_(first.nodes().size()) {
  for (const Node& node : first.nodes()) taken_names_.insert(node.name);
}

std::vector<std::string> MixRunner::names_for(std::uint32_t choice, std::int64_t count) const {
  const Node stem{problem_.offer_of(choice).name};
  std::vector<std::string> names;
  for (std::int64_t number = 0; std::ssize(names) < count; ++number) {
    if (std::string name = name_of_copy(stem, number); !taken_names_.contains(name)) names.push_back(std::move(name));
  }
  return names;
}

void MixRunner::run(const Mix& mix, host::Trials& trials, Warnings& warnings,
                    const std::function<void(host::Placement&)>& look) {
  const host::Journal::Mark mark = trials.journal().mark();
  std::vector<Replicas> further(further_.begin(), further_.end());
  for (const auto& [choice, count] : mix) {
    const std::uint32_t offer = problem_.choices[choice].offer;
    std::vector<NodeIndex> nodes;
    for (const std::string& name : names_for(choice, count)) nodes.push_back(market_.add(offer, name, trials));
    for (const Replicas& misfit : market_.template_of(offer).misfits) {
      further.emplace_back(misfit).pinned_to = nodes;
      further.back().count = static_cast<std::uint32_t>(count);
    }
  }
  host::Placement placement = trials.run(further, warnings);
  look(placement);
  trials.journal().roll_back(mark);
}

MixRun MixRunner::run(const Mix& mix, host::Trials& trials) {
  const Demand& demand = problem_.demand;
  MixRun result{.mix = mix, .placed = std::vector<double>(demand.kinds.size())};
  result.seats.resize(demand.kinds.size());
  for (const auto& [choice, count] : mix)
    result.nodes.insert(result.nodes.end(), count, {choice, Demand::Amounts(demand.dimensions.size())});
  Warnings repeated;
  run(mix, trials, repeated, [&](const host::Placement& placement) {
    const Plan& plan = placement.plan;
    for (const QueueEntry& entry : placement.backlog->queue()) {
      if (!entry.pinned_to.empty() && entry.pinned_to.front() >= own_nodes_) continue;
      for (PodIndex pod = entry.first; pod < entry.end(); ++pod) result.unplaced += plan.is_placed(pod) ? 0 : 1;
    }
    for (const Demand::Range& range : demand.ranges_in(*placement.backlog)) {
      const PodIndex end = range.first + range.count;
      for (PodIndex pod = range.first; pod < end; ++pod) {
        std::uint32_t& seat = result.seats[range.kind].emplace_back(MixRun::kNowhere);
        if (!plan.is_placed(pod)) continue;
        ++result.placed[range.kind];
        seat = MixRun::kOwnNode;
        if (plan.node(pod) < own_nodes_) continue;
        seat = static_cast<std::uint32_t>(plan.node(pod) - own_nodes_);
        MixRun::AddedNode& node = result.nodes[seat];
        std::ranges::transform(node.load, demand.kinds[range.kind].size, node.load.begin(), std::plus());
        node.is_empty = false;
      }
    }
  });
  return result;
}

}  // namespace stowage::whatif
