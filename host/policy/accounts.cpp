#include "host/policy/accounts.h"

#include <algorithm>
#include <set>

#include "host/rules/rules.h"
#include "model/policy_wording.h"

namespace stowage::host {

const Account& Accounts::of(const Pod& pod) {
  const std::string_view user = Policy::user_of(pod);
  const QueueId queue = policy_.queue_of(pod);
  const Time run_seconds = has_bookings_ ? policy_.run_seconds_of(pod) : kNever;
  const auto [entry, is_new] = accounts_.try_emplace({pod.spec.get(), user, queue, run_seconds});
  Account& account = entry->second;
  if (!is_new) return account;
  account = {queue, user, &pod.spec->requests.held, run_seconds, nodes_matching(policy_.queues()[queue].nodes)};
  add_queue_lines(account);
  add_limit_lines(account);
  if (policy_.has_grant(queue)) add_grant_lines(account);
  if (has_bookings_) add_node_lines(*pod.spec, account);
  number_node_limits(account);
  return account;
}

void Accounts::add_queue_lines(Account& account) {
  const Policy::Branch& queue = policy_.queues()[account.queue];
  std::vector<Line> lines;
  for (const auto& each : queue.thresholds) {
    const Policy::Branch& superior = policy_.queues()[each.first];
    lines.push_back({.kind = Line::Kind::kWatched,
                     .meter = meter(&superior, {}),
                     .cap = &cap(&each, kPods, each.second, closed_queue(queue, superior))});
  }
  if (queue.slots_per_node) {
    lines.push_back({.meter = meter(&queue, {}),
                     .cap = &cap(&queue.slots_per_node, kPods, *queue.slots_per_node, full_queue(queue))});
  } else if (queue.is_superior) {
    lines.push_back({.kind = Line::Kind::kCounted, .meter = meter(&queue, {})});
  }
  if (!lines.empty()) account.clauses.push_back({.lines = std::move(lines)});
}

void Accounts::add_limit_lines(Account& account) {
  const LimitSet* previous = nullptr;
  for (const auto& [set, rule] : rules_for(account.user, account.queue)) {
    Account::Clause clause{set, nodes_matching(rule->nodes)};
    for (const auto& [resource, limit] : rule->limits) {
      const std::int64_t amount = account.requests->amount(resource);
      if (amount == 0) continue;
      Cap& limited = cap(rule, resource, limit, at_limit(*set, *rule));
      limited.set = set;
      limited.rule = rule;
      const MeterId id =
          meter(&limited, rule->per_user ? account.user : "", rule->per_queue ? account.queue : kRootQueue);
      clause.lines.push_back({Line::Kind::kCapped, rule->per_node, id, amount, &limited});
    }
    if (std::exchange(previous, set) != set && clause.nodes == nullptr && !rule->per_node) {
      std::ranges::copy(clause.lines, std::back_inserter(account.shared));
    } else {
      account.clauses.push_back(std::move(clause));
    }
  }
}

void Accounts::add_grant_lines(Account& account) {
  const QueueId holder = policy_.queues()[account.queue].holder;
  for (const auto& [resource, unit] : policy_.settings().units) {
    if (const std::int64_t amount = account.requests->amount(resource)) {
      account.shared.push_back(
          {Line::Kind::kCapped, false, grant_meter(holder, resource), amount, &grant_cap(holder, resource)});
    }
  }
}

void Accounts::add_node_lines(const PodSpec& spec, Account& account) {
  std::vector<Line>& lines = account.clauses.emplace_back().lines;
  std::map<MeterId, const Cap*> of_a_kind;
  for (const Holding& holding : Rules::holdings_of(spec)) {
    Cap& named = cap(reinterpret_cast<const void*>(holding.supply), holding.name, 0, {});
    named.supply = holding.supply;
    if (holding.number) {
      of_a_kind.emplace(meter(&named, {}, *holding.number), &named);
    } else {
      lines.push_back({Line::Kind::kHolding, true, meter(&named, {}), holding.amount, &named});
    }
  }
  for (const auto& [id, named] : of_a_kind) lines.push_back({Line::Kind::kHolding, true, id, 1, named});
}

void Accounts::number_node_limits(Account& account) {
  const bool rotates = policy_.queues()[account.queue].is_round_robin;
  const auto number = [](const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); };
  // A node's objection names the queue.
  std::vector<std::intptr_t> key = {rotates || account.nodes != nullptr ? account.queue : 0, account.run_seconds};
  account.limits_nodes = account.nodes != nullptr;
  for (const Account::Clause& clause : account.clauses) {
    key.insert(key.end(), {number(clause.set), number(clause.nodes), std::ssize(clause.lines)});
    for (const Line& line : clause.lines) {
      key.insert(key.end(), {line.meter, line.amount, number(line.cap)});
      account.limits_nodes |= line.is_enforced();
    }
  }
  if (account.limits_nodes || rotates || has_bookings_)
    account.node_limits = node_limits_.try_emplace(std::move(key), node_limits_.size() + 1).first->second;
}

/// In each set, up to the first that is for every node.
const Accounts::LimitRules& Accounts::rules_for(std::string_view user, QueueId queue) {
  const auto [entry, is_new] = rules_.try_emplace({user, queue});
  if (!is_new) return entry->second;
  for (const LimitSet* set : policy_.limit_sets()) {
    for (const LimitRule& rule : set->rules) {
      if (!rule.users.matches(user) || !rule.queues.matches(policy_.queues()[queue].key)) continue;
      entry->second.emplace_back(set, &rule);
      if (rule.nodes.empty()) break;
    }
  }
  return entry->second;
}

const NodeSet* Accounts::nodes_matching(const LabelSelector& selector) {
  if (selector.empty()) return nullptr;
  const auto [entry, is_new] = node_sets_.try_emplace(selector);
  for (std::size_t i = 0; is_new && i < nodes_.size(); ++i) entry->second.push_back(selector.matches(nodes_[i].labels));
  return &entry->second;
}

MeterId Accounts::meter(const void* owner, std::string_view name, QueueId queue) {
  return meters_.try_emplace({owner, std::string(name), queue}, meters_.size()).first->second;
}

Cap& Accounts::cap(const void* owner, std::string_view resource, Amount limit, Objection objection) {
  return caps_.try_emplace({owner, resource}, Cap{limit, resource, std::move(objection)}).first->second;
}

}  // namespace stowage::host
