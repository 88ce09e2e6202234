#include "host/reference/scheduler.h"

#include <algorithm>
#include <deque>
#include <variant>

#include "host/reference/filters.h"
#include "host/reference/scores.h"
#include "model/tie_break.h"

namespace stowage::reference {
namespace {

/// All of the feasible nodes, by falling total and then in the order given.
Ranking by_score(const Attempt& attempt, const std::vector<const NodeState*>& feasible) {
  Ranking ranking{.feasible_nodes = std::ssize(feasible)};
  for (const NodeState* node : feasible) ranking.best.push_back({attempt.state.index_of(*node)});
  if (feasible.size() == 1) return ranking;
  for (const Plugin plugin : attempt.profile.plugins(Stage::kScore)) {
    const std::vector<std::int64_t> each = scores(plugin, attempt, feasible);
    for (std::size_t i = 0; i < each.size(); ++i) ranking.best[i].score += attempt.profile.weight(plugin) * each[i];
  }
  std::ranges::stable_sort(ranking.best, std::greater(), &Ranking::Entry::score);
  return ranking;
}

Ranking decide(const Attempt& attempt, const std::vector<NodeIndex>& tie_order) {
  if (attempt.entry.gated) return {.reason = explain_gate()};
  const Profile& profile = attempt.profile;
  const auto named =
      profile.runs(Plugin::kNodeAffinity, Stage::kPreFilter) ? attempt.spec.node_affinity.named_nodes() : std::nullopt;
  if (named && named->empty()) return {.reason = explain_name_conflict(tie_order.size())};

  const Filters filters(attempt);
  const std::optional<Plugin> broken = profile.first_broken(Stage::kFilter);
  std::vector<const NodeState*> feasible;
  RefusalTally tally;
  for (const NodeIndex index : tie_order) {
    const NodeState& node = attempt.state.nodes[index];
    std::vector<Objection> reasons;
    if (named && !std::ranges::binary_search(*named, node.node->name)) reasons.push_back({Refusal::kNotNamed});
    for (const Plugin plugin : profile.plugins(Stage::kFilter)) {
      if (!reasons.empty()) break;
      if (plugin == broken) return {.reason = explain_broken_plugin(plugin, Stage::kFilter)};
      reasons = filters.objections(plugin, node);
    }
    for (const Objection& reason : reasons) tally.add(reason);
    if (reasons.empty()) feasible.push_back(&node);
  }

  if (feasible.empty()) return {.reason = tally.explain(tie_order.size())};
  if (auto error = scoring_error(attempt.spec, profile); error && feasible.size() > 1) return {.reason = error};
  return by_score(attempt, feasible);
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
    const Ranking ranking = decide({state, entry, pod}, tie_order);
    if (ranking.reason) {
      plan.refuse(index, plan.add_reason(*ranking.reason));
      return false;
    }
    const NodeIndex node = ranking.best.front().node;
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

Ranking rank(const Backlog& backlog, std::optional<std::uint64_t> seed, std::size_t most) {
  const QueueEntry& entry = backlog.queue().front();
  Ranking ranking = decide({State(backlog), entry, *entry.pod}, tie_break_order(backlog.nodes(), seed));
  if (ranking.best.size() > most) ranking.best.resize(most);
  return ranking;
}

}  // namespace stowage::reference
