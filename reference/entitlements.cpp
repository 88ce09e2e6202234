#include "reference/entitlements.h"

#include <algorithm>

namespace stowage::reference {

Entitlements::Entitlements(const State& state, const QueueGrants& grants)
    : policy_(*state.backlog.policy()), grants_(grants) {
  for (const NodeState& node : state.nodes) {
    for (const PodOnNode* pod : node.bound_pods) add(*pod, 1);
  }
}

void Entitlements::add(const PodOnNode& pod, int sign) {
  if (pod.pod->terminating) return;
  add_waiting(*pod.pod, sign);
  if (pod.queued) return;
  for (const auto& [unit, size] : policy_.settings().units)
    running_[{holder_of(*pod.pod), unit}] += Amount{sign} * pod.pod->spec->requests.held.amount(unit);
}

void Entitlements::add_waiting(const Pod& pod, Amount count) {
  for (const auto& [unit, size] : policy_.settings().units)
    claimed_[{holder_of(pod), unit}] += count * pod.spec->requests.held.amount(unit);
}

std::vector<std::string_view> Entitlements::units_of(const Pod& pod) const {
  std::vector<std::string_view> units;
  for (const auto& each : policy_.settings().units) {
    const auto is_entitled = [&](const Policy::Branch& queue) {
      return queue.holder != kRootQueue && entitlement_of({queue.holder, true}, each.first).ceiling > 0;
    };
    if (pod.spec->requests.held.amount(each.first) > 0 && std::ranges::any_of(policy_.queues(), is_entitled))
      units.emplace_back(each.first);
  }
  return units;
}

bool Entitlements::has_claim(const Pod& pod, QueueId borrower) const {
  const std::vector<std::string_view> units = units_of(pod);
  if (units.empty() || holder_of(pod) == borrower) return false;
  return std::ranges::any_of(scopes_apart(holder_of(pod), borrower), [&](Scope scope) {
    return std::ranges::all_of(units, [&](std::string_view unit) {
      return sum_over(claimed_, scope, unit) + pod.spec->requests.held.amount(unit) <=
             entitlement_of(scope, unit).floor;
    });
  });
}

bool Entitlements::is_filled(QueueId borrower, std::string_view unit, QueueId claimant) const {
  return std::ranges::all_of(scopes_apart(borrower, claimant), [&](Scope scope) {
    return sum_over(running_, scope, unit) >= entitlement_of(scope, unit).ceiling;
  });
}

bool Entitlements::is_below(QueueId queue, QueueId ancestor) const {
  return queue == ancestor || (queue != kRootQueue && is_below(policy_.queues()[queue].parent_id, ancestor));
}

std::vector<Entitlements::Scope> Entitlements::scopes_apart(QueueId holder, QueueId other) const {
  std::vector<Scope> scopes = {{holder, false}};
  for (QueueId id = holder; !is_below(other, id); id = policy_.queues()[id].parent_id) {
    if (policy_.queues()[id].holder == id) scopes.push_back({id, true});
  }
  return scopes;
}

Amount Entitlements::sum_over(const std::map<Holding, Amount>& amounts, Scope scope, std::string_view unit) const {
  Amount sum = 0;
  for (const auto& [holding, amount] : amounts) {
    const bool is_in_scope =
        scope.has_descendants ? is_below(holding.first, scope.holder) : holding.first == scope.holder;
    if (is_in_scope && holding.second == unit) sum += amount;
  }
  return sum;
}

const Entitlement& Entitlements::entitlement_of(Scope scope, std::string_view unit) const {
  const QuotaAward& award = grants_.first_award(scope.holder, unit);
  return scope.has_descendants ? award.whole : award.own;
}

}  // namespace stowage::reference
