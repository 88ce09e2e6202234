#include "reference/policy_counts.h"

#include "model/policy_wording.h"

namespace stowage::reference {
namespace {

std::int64_t request_of(const Pod& pod, std::string_view resource) { return pod.spec->requests.held.amount(resource); }

Counter slot_counter(const Queue& queue, const Node& node) { return {.queue = queue.key, .node = node.name}; }

bool is_excessive(const Excess& each) { return each.needed > 0 && each.used + each.needed > each.limit; }

}  // namespace

void PolicyCounts::add(const Pod& pod, const Node& node, int sign) {
  if (policy_ == nullptr) return;
  const Policy::Branch& queue = queue_of(pod);
  counts_[slot_counter(queue, node)] += sign;
  for (const auto& [resource, unit] : policy_->settings().units) {
    if (policy_->has_grant(policy_->queue_of(pod)))
      counts_[grant_counter(queue.holder, resource)] += Amount{sign} * request_of(pod, resource);
  }
  for (const LimitSet* set : policy_->limit_sets()) {
    const LimitRule* rule = first_rule(*set, pod, &node);
    if (rule == nullptr) continue;
    for (const auto& [resource, limit] : rule->limits)
      counts_[counter_of(*rule, pod, node.name, resource)] += Amount{sign} * request_of(pod, resource);
  }
}

std::optional<Objection> PolicyCounts::objection(const Pod& pod, const Node& node) const {
  if (policy_ == nullptr) return std::nullopt;
  const auto pods_of = [&](const Queue& queue) { return read(slot_counter(queue, node)); };
  const Policy::Branch& queue = queue_of(pod);
  if (!queue.nodes.matches(node.labels)) return outside_queue(queue);
  for (const auto& [id, threshold] : queue.thresholds) {
    if (pods_of(policy_->queues()[id]) >= threshold) return closed_queue(queue, policy_->queues()[id]);
  }
  if (queue.slots_per_node && pods_of(queue) >= *queue.slots_per_node) return full_queue(queue);
  for (const LimitSet* set : policy_->limit_sets()) {
    const LimitRule* rule = first_rule(*set, pod, &node);
    if (rule == nullptr || is_the_same_everywhere(*set, pod)) continue;
    for (const auto& [resource, limit] : rule->limits) {
      if (is_excessive({resource, limit, read(counter_of(*rule, pod, node.name, resource)), request_of(pod, resource)}))
        return at_limit(*set, *rule);
    }
  }
  return std::nullopt;
}

std::optional<Explanation> PolicyCounts::exceeded_limit(const Pod& pod) const {
  if (policy_ == nullptr) return std::nullopt;
  for (const LimitSet* set : policy_->limit_sets()) {
    if (!is_the_same_everywhere(*set, pod)) continue;
    const LimitRule& rule = *first_rule(*set, pod, nullptr);
    for (const auto& [resource, limit] : rule.limits) {
      const Excess excess{resource, limit, read(counter_of(rule, pod, "", resource)), request_of(pod, resource)};
      if (is_excessive(excess)) return explain_limit(*set, rule, Policy::user_of(pod), queue_of(pod), excess);
    }
  }
  return std::nullopt;
}

std::optional<Explanation> PolicyCounts::exceeded_grant(const Pod& pod, const Grants& grants) const {
  if (policy_ == nullptr || !policy_->has_grant(policy_->queue_of(pod))) return std::nullopt;
  const QueueId holder = queue_of(pod).holder;
  for (const auto& [resource, unit] : policy_->settings().units) {
    const Excess excess{resource, grants.at(holder).at(resource), used_of_grant(holder, resource),
                        request_of(pod, resource)};
    if (is_excessive(excess)) return explain_grant(*policy_, policy_->queue_of(pod), excess);
  }
  return std::nullopt;
}

Amount PolicyCounts::used_of_grant(QueueId holder, std::string_view resource) const {
  return read(grant_counter(holder, resource));
}

std::vector<Need> PolicyCounts::needs_anywhere(const Pod& pod, const Grants& grants) const {
  std::vector<Need> needs;
  for (const LimitSet* set : policy_->limit_sets()) {
    if (is_the_same_everywhere(*set, pod)) add_needs(*set, *first_rule(*set, pod, nullptr), pod, "", needs);
  }
  const QueueId holder = queue_of(pod).holder;
  if (!grants.contains(holder) || !policy_->has_grant(holder)) return needs;
  for (const auto& [resource, grant] : grants.at(holder)) {
    if (request_of(pod, resource) > 0)
      needs.push_back({grant_counter(holder, resource), request_of(pod, resource), grant});
  }
  return needs;
}

std::vector<Need> PolicyCounts::needs_on(const Node& node, const Pod& pod) const {
  const Policy::Branch& queue = queue_of(pod);
  std::vector<Need> needs;
  // The pod takes none of a superior's slots, and needs them to stay below the threshold.
  for (const auto& [superior, threshold] : queue.thresholds)
    needs.push_back({slot_counter(policy_->queues()[superior], node), 0, threshold - 1});
  needs.push_back({slot_counter(queue, node), 1, queue.slots_per_node});
  for (const LimitSet* set : policy_->limit_sets()) {
    const LimitRule* rule = first_rule(*set, pod, &node);
    if (rule != nullptr && !is_the_same_everywhere(*set, pod)) add_needs(*set, *rule, pod, node.name, needs);
  }
  return needs;
}

void PolicyCounts::add_needs(const LimitSet& set, const LimitRule& rule, const Pod& pod, std::string_view node,
                             std::vector<Need>& needs) const {
  for (const auto& [resource, limit] : rule.limits) {
    if (request_of(pod, resource) > 0)
      needs.push_back({counter_of(rule, pod, node, resource), request_of(pod, resource), limit, &set, &rule});
  }
}

const LimitRule* PolicyCounts::first_rule(const LimitSet& set, const Pod& pod, const Node* node) const {
  for (const LimitRule& rule : set.rules) {
    if (rule.users.matches(Policy::user_of(pod)) && rule.queues.matches(queue_of(pod).key) &&
        (node == nullptr || rule.nodes.matches(node->labels))) {
      return &rule;
    }
  }
  return nullptr;
}

bool PolicyCounts::is_the_same_everywhere(const LimitSet& set, const Pod& pod) const {
  const LimitRule* rule = first_rule(set, pod, nullptr);
  return rule != nullptr && rule->nodes.empty() && !rule->per_node;
}

Counter PolicyCounts::counter_of(const LimitRule& rule, const Pod& pod, std::string_view node,
                                 std::string_view resource) const {
  return {&rule, rule.per_user ? Policy::user_of(pod) : "", rule.per_queue ? std::string_view(queue_of(pod).key) : "",
          rule.per_node ? node : "", resource};
}

Counter PolicyCounts::grant_counter(QueueId holder, std::string_view resource) const {
  return {.owner = policy_, .queue = policy_->queues()[holder].key, .resource = resource};
}

Amount PolicyCounts::read(const Counter& counter) const {
  const auto found = counts_.find(counter);
  return found != counts_.end() ? found->second : 0;
}

}  // namespace stowage::reference
