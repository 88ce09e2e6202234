#include "model/volcano.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "model/policy.h"

namespace stowage {
namespace {

constexpr std::string_view kVolcanoRoot = "root";

std::string parent_below_root(const VolcanoQueue& queue) { return queue.parent == kVolcanoRoot ? "" : queue.parent; }

Queue own_queue_for(const VolcanoQueue& given, bool is_weighted) {
  Queue queue{.key = given.key,
              .parent = parent_below_root(given),
              .borrows = true,
              .ceiling = given.capability,
              .guarantee = given.guarantee,
              .is_reclaimable = given.is_reclaimable,
              .is_open = given.is_open};
  if (is_weighted) {
    queue.share = std::to_string(given.weight);  // Shares that add up to more than 1 are scaled down.
    return queue;
  }
  Amounts& quota = queue.quota.emplace(given.deserved);
  for (const auto& [resource, amount] : given.guarantee) quota[resource] = std::max(quota[resource], amount);
  return queue;
}

/// Grants keep to the capabilities too, but do not stop a queue while its sibling is still above its grant.
void add_capabilities(const std::vector<const VolcanoQueue*>& queues, Catalog& translated) {
  std::map<const Queue*, std::vector<std::string>> subtrees;
  for (const VolcanoQueue* each : queues) {
    const Queue* above = translated.find<Queue>(each->key);
    for (std::uint32_t depth = 0; above != nullptr && depth <= kDeepestQueue; ++depth) {
      if (!above->ceiling.empty()) subtrees[above].push_back(each->key);
      above = translated.find<Queue>(above->parent);
    }
  }
  for (auto& [queue, names] : subtrees) {
    translated.put(LimitSet{"capability/" + queue->key,
                            {{.queues = {std::move(names)}, .limits = queue->ceiling}},
                            "the capability of queue " + queue->key});
  }
}

Amounts units_of_volcano(const std::vector<const VolcanoQueue*>& queues, std::span<const Node> nodes) {
  Amounts units = {{std::string(kCpu), 1}, {std::string(kMemory), 1}};
  for (const Node& node : nodes) {
    for (const auto& [resource, amount] : node.allocatable.scalars) {
      if (amount > 0 && !units.contains(resource) && is_extended_resource(resource)) units.emplace(resource, 1);
    }
  }
  for (const VolcanoQueue* queue : queues) {
    for (const Amounts* amounts : {&queue->deserved, &queue->guarantee}) {
      for (const auto& [resource, amount] : *amounts) units.emplace(resource, 1);
    }
  }
  return units;
}

/// Volcano itself keeps it at the size of the cluster.
void warn_of_root_capability(const VolcanoQueue& root, std::span<const Node> nodes, Warnings& warnings) {
  for (const auto& [resource, limit] : root.capability) {
    Amount total = 0;
    for (const Node& node : nodes) total += node.allocatable.amount(resource);
    if (limit < total) warnings.add("the capability of Volcano's root queue is not honoured", resource);
  }
}

}  // namespace

std::string_view volcano_queue_named_by(const Pod& pod, const Catalog& catalog) {
  const PodGroup* group = pod.group ? catalog.find<PodGroup>(pod.ns + '/' + pod.group->name) : nullptr;
  if (group != nullptr && !group->queue.empty()) return group->queue;
  const std::string* label = pod.labels.find(kVolcanoQueueLabel);
  return label != nullptr ? std::string_view(*label) : "";
}

bool are_volcano_queues_weighted(const Catalog& catalog) {
  return std::ranges::all_of(catalog.by_name<VolcanoQueue>(), [](const VolcanoQueue* each) {
    return each->key == kVolcanoRoot || (each->deserved.empty() && parent_below_root(*each).empty());
  });
}

Catalog translate_volcano_queues(const Catalog& catalog, std::span<const Node> nodes, Warnings& warnings) {
  static const VolcanoQueue kDefault{.key = std::string(kVolcanoDefaultQueue)};  // Volcano makes it when it starts.
  std::vector<const VolcanoQueue*> queues = catalog.by_name<VolcanoQueue>();
  if (const auto* root = catalog.find<VolcanoQueue>(std::string(kVolcanoRoot))) {
    std::erase(queues, root);
    warn_of_root_capability(*root, nodes, warnings);
  }
  if (catalog.find<VolcanoQueue>(kDefault.key) == nullptr) queues.push_back(&kDefault);

  Catalog translated;
  const bool is_weighted = are_volcano_queues_weighted(catalog);
  for (const VolcanoQueue* queue : queues) translated.put(own_queue_for(*queue, is_weighted));
  add_capabilities(queues, translated);
  catalog.for_each<LimitSet>([&](const LimitSet& each) { translated.put(each); });
  const auto add_settings = [&](QueuePolicy settings) {
    if (std::exchange(settings.omits_units, false)) settings.units = units_of_volcano(queues, nodes);
    translated.put(std::move(settings));
  };
  catalog.for_each<QueuePolicy>(add_settings);
  if (!catalog.has_any<QueuePolicy>()) add_settings({.omits_units = true});
  return translated;
}

}  // namespace stowage
