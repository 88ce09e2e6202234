#include "model/plan_result.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "model/admissions.h"
#include "model/policy_outcome.h"

namespace stowage {

PlanResult::PlanResult(const Backlog& backlog, const Plan& plan) : backlog_(backlog), plan_(plan) {
  summary_ = {plan.size(), plan.placed_count(), plan.victim_count(), nullptr, plan.optimization};
  if (plan.policy_outcome) summary_.policy_report = {plan.policy_outcome, &plan.policy_outcome->report};
  if (backlog.admissions() == nullptr) return;
  const auto report =
      std::make_shared<PolicyReport>(plan.policy_outcome ? plan.policy_outcome->report : PolicyReport());
  report->cluster_queues = backlog.admissions()->report;
  summary_.policy_report = report;
}

Decision PlanResult::decision_of(const QueueEntry& entry, PodIndex pod, std::string& name) const {
  entry.append_name(pod - entry.first, backlog_.nodes(), name.assign(entry.pod->ns) += '/');
  Decision decision{.pod = name, .is_ousted = plan_.ousted().contains(pod)};
  if (!plan_.all_prerequisites().empty()) decision.prerequisites = plan_.prerequisites(pod).get();
  if (plan_.is_placed(pod)) {
    decision.node = backlog_.nodes()[plan_.node(pod)].name;
  } else {
    decision.reason = &plan_.reasons()[plan_.reason_id(pod)];
  }
  return decision;
}

void PlanResult::for_each(Visit visit) const {
  std::string name;
  for (const QueueEntry& entry : backlog_.queue()) {
    for (PodIndex pod = entry.first; pod < entry.end(); ++pod) visit(decision_of(entry, pod, name));
  }
}

void PlanResult::for_each_placed(Visit visit) const {
  std::string name;
  for (const QueueEntry& entry : backlog_.queue()) {
    for (PodIndex pod = entry.first; (pod = plan_.next_placed(pod, entry.end())) < entry.end(); ++pod)
      visit(decision_of(entry, pod, name));
  }
}

void PlanResult::for_each_with_prerequisites(Visit visit) const {
  std::string name;
  for (const auto& [pod, unused] : plan_.all_prerequisites()) visit(decision_of(backlog_.entry_of(pod), pod, name));
}

std::vector<PlanResult::UnplacedGroup> PlanResult::unplaced_groups() const {
  std::vector<UnplacedGroup> groups;
  absl::flat_hash_map<std::string_view, std::size_t> group_by_reason;
  for (const QueueEntry& entry : backlog_.queue()) {
    const bool is_numbered = entry.first_ordinal.has_value();
    for (PodIndex pod = entry.first, end{}; (pod = plan_.next_unplaced(pod, entry.end())) < entry.end(); pod = end) {
      end = is_numbered ? plan_.next_with_other_outcome(pod, entry.end()) : pod + 1;
      const auto [index, is_new] = group_by_reason.try_emplace(plan_.reason(pod), groups.size());
      UnplacedGroup& group = is_new ? groups.emplace_back(UnplacedGroup{plan_.reason(pod)}) : groups[index->second];
      const bool continues = is_numbered && !is_new && pod > entry.first && group.ranges.back().end == pod;
      if (!continues) group.ranges.push_back({.first = pod});
      group.ranges.back().end = end;
      group.pods += end - pod;
    }
  }
  std::ranges::stable_sort(groups, std::greater(), &UnplacedGroup::pods);
  return groups;
}

std::string PlanResult::describe(PodRange range) const {
  const QueueEntry& entry = backlog_.entry_of(range.first);
  return entry.qualified_name(range.first - entry.first, backlog_.nodes()) +
         (range.end - range.first > 1 ? " to " + entry.name(range.end - 1 - entry.first, backlog_.nodes()) : "");
}

std::size_t PlanResult::chosen_node_count() const {
  std::vector<bool> is_chosen(node_count());
  for (PodIndex pod{}; (pod = plan_.next_placed(pod, plan_.end())) < plan_.size(); ++pod)
    is_chosen[plan_.node(pod)] = true;
  return std::count(is_chosen.begin(), is_chosen.end(), true);
}

}  // namespace stowage
