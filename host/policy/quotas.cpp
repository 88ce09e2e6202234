#include "host/policy/quotas.h"

#include <algorithm>

namespace stowage::host {

Quotas::Quotas(const Policy& policy, const std::vector<Node>& nodes, Accounts& accounts, const Meters& meters)
    : policy_(policy), accounts_(accounts), meters_(meters) {
  if (!policy.has_quotas()) return;
  for (QueueId id = 0; id < policy.queues().size(); ++id) {
    if (policy.queues()[id].holder == id) holders_.push_back(id);
  }
  const NodeSet* members = accounts.nodes_matching(policy.settings().pool);
  for (const auto& [resource, unit] : policy.settings().units) {
    Amount total = 0;
    for (NodeIndex node{}; node < nodes.size(); ++node)
      total += members == nullptr || (*members)[node] ? nodes[node].allocatable.amount(resource) : 0;
    pools_.push_back({resource, unit, total / unit, std::vector<Amount>(policy.queues().size()),
                      std::vector<bool>(policy.queues().size())});
  }
}

void Quotas::add_demand(const Account& account, std::int64_t pods) {
  if (!policy_.has_grant(account.queue)) return;
  for (Pool& pool : pools_)
    pool.demands[policy_.queues()[account.queue].holder] += Amount{pods} * account.requests->amount(pool.resource);
}

void Quotas::grant() {
  for (Pool& pool : pools_) pool.first_awards = pool.awards = divide(pool);
  set_caps();
}

bool Quotas::has_rounds_left() const {
  constexpr int kMostRounds = 3;
  return !pools_.empty() && round_ < kMostRounds;
}

bool Quotas::leaves_idle(QueueId holder) const {
  return std::ranges::any_of(pools_,
                             [&](const Pool& pool) { return slots_used(pool, holder) < pool.awards[holder].grant; });
}

bool Quotas::uses_nothing(QueueId holder) const {
  return std::ranges::all_of(pools_, [&](const Pool& pool) { return slots_used(pool, holder) == 0; });
}

bool Quotas::has_forfeited(const Account& account) const {
  return round_ > 1 && policy_.has_grant(account.queue) && std::ranges::any_of(pools_, [&](const Pool& pool) {
           return pool.is_forfeited[policy_.queues()[account.queue].holder] &&
                  account.requests->amount(pool.resource) > 0;
         });
}

bool Quotas::lend_what_is_left(std::span<const Holding> holdings) {
  std::vector<Pool> pools = pools_;
  for (const auto& [holder, unit] : holdings)
    std::ranges::find(pools, unit, &Pool::resource)->is_forfeited[holder] = true;
  bool gives_more = false;
  for (Pool& pool : pools) {
    const std::vector<QuotaAward> before = std::exchange(pool.awards, divide(pool));
    for (const QueueId id : holders_) gives_more |= !pool.is_forfeited[id] && pool.awards[id].grant > before[id].grant;
  }
  if (!gives_more) return false;
  pools_ = std::move(pools);
  ++round_;
  set_caps();
  return true;
}

Amount Quotas::slots_used(const Pool& pool, QueueId holder) const {
  const Line line{.is_per_node = false, .meter = accounts_.grant_meter(holder, pool.resource)};
  return pool.slots_for(meters_.used(line.counter(kAnyNode)));
}

std::vector<QuotaAward> Quotas::divide(const Pool& pool) const {
  std::vector<QuotaClaim> claims(pool.demands.size());
  for (const QueueId id : holders_) {
    const Amount used = slots_used(pool, id);
    claims[id] = {pool.is_forfeited[id] ? used : pool.slots_for(pool.demands[id]),
                  pool.awards.empty() ? 0 : std::min(used, pool.awards[id].grant)};
  }
  return divide_pool(policy_, pool.resource, pool.slots, claims);
}

void Quotas::set_caps() {
  for (const Pool& pool : pools_) {
    for (const QueueId id : holders_) {
      if (!pool.is_forfeited[id]) accounts_.grant_cap(id, pool.resource).limit = pool.awards[id].grant * pool.unit;
    }
  }
}

Grants Quotas::grants() const {
  Grants grants;
  for (const Pool& pool : pools_) {
    for (const QueueId id : holders_) grants[id].emplace(pool.resource, pool.awards[id].grant * pool.unit);
  }
  return grants;
}

double Quotas::entitlement(QueueId holder, std::string_view resource) const {
  const Pool& pool = *std::ranges::find(pools_, resource, &Pool::resource);
  return pool.first_awards[holder].entitlement * static_cast<double>(pool.unit);
}

}  // namespace stowage::host
