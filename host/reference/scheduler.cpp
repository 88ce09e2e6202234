#include "host/reference/scheduler.h"

#include <algorithm>
#include <deque>
#include <variant>

#include "host/reference/filters.h"
#include "host/reference/scores.h"
#include "model/tie_break.h"

namespace stowage::reference {
namespace {

using Outcome = std::variant<const NodeState*, std::string>;

/// The first of the nodes with the highest total.
const NodeState* best_of(const Attempt& attempt, const std::vector<const NodeState*>& feasible) {
  std::vector<std::int64_t> totals(feasible.size());
  for (const Plugin plugin : attempt.profile.plugins(Stage::kScore)) {
    const std::int64_t weight = attempt.profile.weight(plugin);
    std::ranges::transform(totals, scores(plugin, attempt, feasible), totals.begin(),
                           [&](std::int64_t total, std::int64_t score) { return total + weight * score; });
  }
  return feasible[std::ranges::max_element(totals) - totals.begin()];
}

Outcome decide(const Attempt& attempt, const std::vector<NodeIndex>& tie_order) {
  const Profile& profile = attempt.profile;
  const auto named =
      profile.runs(Plugin::kNodeAffinity, Stage::kPreFilter) ? attempt.spec.node_affinity.named_nodes() : std::nullopt;
  if (named && named->empty()) return name_conflict_message(tie_order.size());

  const Filters filters(attempt);
  const std::optional<Plugin> broken = profile.first_broken(Stage::kFilter);
  std::vector<const NodeState*> feasible;
  RefusalTally tally;
  for (const NodeIndex index : tie_order) {
    const NodeState& node = attempt.state.nodes[index];
    std::vector<std::string> reasons;
    if (named && !std::ranges::binary_search(*named, node.node->name))
      reasons.emplace_back(describe(Refusal::kNotNamed));
    for (const Plugin plugin : profile.plugins(Stage::kFilter)) {
      if (!reasons.empty()) break;
      if (plugin == broken) return broken_plugin_message(plugin, Stage::kFilter);
      reasons = filters.reasons(plugin, node);
    }
    for (const std::string& reason : reasons) tally.add(reason);
    if (reasons.empty()) feasible.push_back(&node);
  }

  if (feasible.empty()) return tally.message(tie_order.size());
  if (feasible.size() == 1) return feasible.front();
  if (auto error = scoring_error(attempt.spec, profile)) return *std::move(error);
  return best_of(attempt, feasible);
}

}  // namespace

Plan schedule(const Backlog& backlog, std::optional<std::uint64_t> seed,
              const std::function<void(PodIndex)>& report_progress) {
  const std::vector<NodeIndex> tie_order = tie_break_order(backlog.nodes(), seed);
  State state(backlog);
  std::deque<Pod> placed;
  Plan plan(backlog.pod_count());

  const auto try_to_place = [&](PodIndex index, bool is_retry) {
    const QueueEntry& entry = backlog.entry_of(index);
    Pod pod = entry.spell_out(index - entry.first, backlog.nodes());
    Outcome outcome = entry.gated ? std::string(kGatedReason) : decide({state, entry, pod}, tie_order);
    if (auto* reason = std::get_if<std::string>(&outcome)) {
      plan.refuse(index, plan.add_reason(std::move(*reason)));
      return false;
    }
    const auto node = static_cast<NodeIndex>(std::get<const NodeState*>(outcome) - state.nodes.data());
    state.add(placed.emplace_back(std::move(pod)), node);
    plan.place(index, node, is_retry);
    return true;
  };

  for (bool is_retry = false, placed_any = true; placed_any; is_retry = true) {
    placed_any = false;
    for (PodIndex index = 0; index < plan.size(); ++index) {
      if (!plan.is_placed(index)) placed_any |= try_to_place(index, is_retry);
      if (report_progress && !is_retry) report_progress(index + 1);
    }
  }
  return plan;
}

}  // namespace stowage::reference
