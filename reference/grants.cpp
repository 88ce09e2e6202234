#include "reference/grants.h"

#include <algorithm>

namespace stowage::reference {

QueueGrants::QueueGrants(const State& state) : state_(state) {
  if (policy_ == nullptr || !policy_->has_quotas()) return;
  const auto demand = [&](const Pod& pod, Amount replicas) {
    for (const Holding& holding : holdings_of(pod))
      demands_[holding] += replicas * pod.spec->requests.held.amount(holding.second);
  };
  for (const BoundPod& each : state.backlog.bound_pods()) demand(*each.pod, 1);
  for (const QueueEntry& entry : state.backlog.queue()) {
    if (entry.held_back == nullptr) demand(*entry.pod, entry.count);
  }
  begin_round(first_awards_ = divide({}));
}

Grants QueueGrants::grants() const {
  Grants grants;
  for (const auto& [holding, award] : awards_)
    grants[holding.first].emplace(holding.second, award.grant * slot_size(holding.second));
  return grants;
}

double QueueGrants::entitlement(QueueId holder, std::string_view resource) const {
  return first_award(holder, resource).entitlement * static_cast<double>(slot_size(resource));
}

std::vector<Holding> QueueGrants::holdings_of(const Pod& pod) const {
  std::vector<Holding> holdings;
  for (const auto& [resource, size] : policy_->settings().units) {
    if (pod.spec->requests.held.amount(resource) > 0 && policy_->has_grant(policy_->queue_of(pod)))
      holdings.emplace_back(policy_->queues()[policy_->queue_of(pod)].holder, resource);
  }
  return holdings;
}

bool QueueGrants::has_forfeited(const Pod& pod) const {
  return !forfeited_.empty() &&
         std::ranges::any_of(holdings_of(pod), [&](const Holding& each) { return forfeited_.contains(each); });
}

bool QueueGrants::has_idle_slot(QueueId holder) const {
  return std::ranges::any_of(policy_->settings().units, [&](const auto& unit) {
    return slots_used({holder, unit.first}) < awards_.at({holder, unit.first}).grant;
  });
}

bool QueueGrants::uses_nothing(QueueId holder) const {
  return std::ranges::all_of(policy_->settings().units, [&](const auto& unit) {
    return slots_used({holder, unit.first}) == 0;
  });
}

bool QueueGrants::has_rounds_left() const {
  constexpr int kMostRounds = 3;
  return !awards_.empty() && rounds_ < kMostRounds;
}

bool QueueGrants::lend(std::set<Holding> forfeited) {
  if (forfeited.empty()) return false;
  forfeited.insert(forfeited_.begin(), forfeited_.end());
  Awards awards = divide(forfeited);
  const auto gains = [&](const auto& each) {
    return !forfeited.contains(each.first) && each.second.grant > awards_.at(each.first).grant;
  };
  if (std::ranges::none_of(awards, gains)) return false;
  forfeited_ = std::move(forfeited);
  begin_round(std::move(awards));
  return true;
}

Amount QueueGrants::in_slots(Amount amount, std::string_view resource) const {
  return (amount + slot_size(resource) - 1) / slot_size(resource);
}

Amount QueueGrants::slots_used(const Holding& holding) const {
  return in_slots(state_.policy_counts.used_of_grant(holding.first, holding.second), holding.second);
}

QueueGrants::Awards QueueGrants::divide(const std::set<Holding>& forfeited) const {
  Awards awards;
  for (const auto& [resource, size] : policy_->settings().units) {
    Amount pool = 0;
    for (const Node& node : state_.cluster.nodes) {
      if (policy_->settings().pool.matches(node.labels)) pool += node.allocatable.amount(resource);
    }
    std::vector<QuotaClaim> claims(policy_->queues().size());
    for (QueueId id = 0; id < claims.size(); ++id) {
      const Holding holding{id, resource};
      if (demands_.contains(holding)) claims[id].demand = in_slots(demands_.at(holding), resource);
      if (forfeited.contains(holding)) claims[id].demand = slots_used(holding);
      if (awards_.contains(holding)) claims[id].kept = std::min(slots_used(holding), awards_.at(holding).grant);
    }
    const std::vector<QuotaAward> by_queue = divide_pool(*policy_, resource, pool / size, claims);
    for (const Policy::Branch& queue : policy_->queues()) awards[{queue.holder, resource}] = by_queue[queue.holder];
  }
  return awards;
}

void QueueGrants::begin_round(Awards awards) {
  ++rounds_;
  awards_ = std::move(awards);
  for (const auto& [holding, award] : awards_) {
    if (!forfeited_.contains(holding))
      limits_[holding.first][std::string(holding.second)] = award.grant * slot_size(holding.second);
  }
}

}  // namespace stowage::reference
