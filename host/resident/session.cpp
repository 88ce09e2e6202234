#include "host/resident/session.h"

#include <algorithm>

#include <fmt/format.h>

#include "host/caveats.h"

namespace stowage::host {

void Session::apply(std::vector<Change> changes, Warnings& warnings, std::size_t pods_to_follow) {
  std::size_t nodes = 0;
  std::size_t pods = pods_to_follow;
  for (const Change& change : changes) {
    nodes += std::holds_alternative<Node>(change) ? 1 : 0;
    pods += std::holds_alternative<Pod>(change) ? 1 : 0;
  }
  store_.require_room(nodes, pods);
  for (Change& change : changes) store_.apply(std::move(change), warnings);
}

NamedRanking Session::rank(const Pod& pod, std::size_t most, Warnings& warnings) {
  if (!store_.has_profile(pod.spec->scheduler_name)) {
    throw InputError(fmt::format("Pod {}: spec.schedulerName: no profile has this name", pod.qualified_name()));
  }
  const Backlog backlog =
      backlog_of({{.pod = &pod, .owner_selector = store_.owners().selector_of_owner(pod)}}, Preemption::kOff, warnings);
  Ranking ranking = engine_.rank(backlog, store_.bound(), most, warnings);
  Plan plan(1);
  if (ranking.reason) {
    plan.refuse(0, plan.add_reason(*ranking.reason));
  } else {
    plan.place(0, ranking.best.front().node);
  }
  add_caveats(backlog, plan, warnings);
  if (backlog.queue().front().gang != nullptr || !pod.nominated_node.empty()) {
    warnings.add("these pods are ranked without regard to their gangs and nominated nodes", pod.qualified_name());
  }

  NamedRanking named{.feasible_nodes = ranking.feasible_nodes, .reason = std::move(ranking.reason)};
  for (const auto& [node, score] : ranking.best) named.best.emplace_back(store_.nodes()[node].name, score);
  return named;
}

std::size_t Session::release(const std::vector<std::string>& pods, Warnings& warnings) {
  std::size_t released = 0;
  for (const std::string& name : pods) {
    if (store_.release(name)) {
      ++released;
    } else {
      warnings.add("these pods are not released, since they are unknown, pending or confirmed", name);
    }
  }
  return released;
}

Decisions Session::unconfirmed() const {
  std::vector<const BoundPods::ByName::value_type*> assumed;
  for (const auto& each : store_.bound().by_name()) {
    if (each.second.is_assumed) assumed.push_back(&each);
  }
  std::ranges::sort(assumed, {}, [](const auto* each) { return each->second.position; });
  Decisions decisions;
  for (const auto* each : assumed) decisions.add_earlier(each->first, *each->second.site->name, each->second.errands);
  return decisions;
}

void Session::add_caveats(const Backlog& backlog, const Plan& plan, Warnings& warnings) const {
  add_pod_caveats(backlog, plan, warnings);
  if (backlog.preempts() || plan.placed_count() == plan.size()) return;
  warn_of_preemption(backlog, plan, store_.bound().lowest_priority(Priorities(backlog.cluster())), warnings);
}

Backlog Session::backlog_of(std::vector<Replicas> pending, Preemption preemption, Warnings& warnings) const {
  if (const std::size_t count = store_.bound().count_without_node()) {
    warnings.add(fmt::format("bound pods are left out while their nodes are unknown; there are {}", count));
  }
  std::vector<Resident> residents;
  for (NodeIndex node = 0; engine_.backend() == BackendKind::kReference && node < store_.nodes().size(); ++node) {
    store_.bound().for_each_on(node, [&](const Resident& each) { residents.push_back(each); });
  }
  return {store_.surroundings(), store_.profiles(), store_.owners(), std::move(pending),
          std::move(residents),  warnings,          preemption};
}

}  // namespace stowage::host
