#include "model/policy.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "model/volcano.h"

namespace stowage {
namespace {

[[noreturn]] void refuse_queue(const Queue& queue, std::string_view field, std::string_view problem) {
  throw InputError(fmt::format("Queue {}: spec.{}: {}", queue.key, field, problem));
}

bool is_positive(const Amounts::value_type& amount) { return amount.second > 0; }

std::string no_such_queue(std::string_view name) { return fmt::format("there is no Queue {:?}", name); }

/// Follows `next` from `start`, which must never come to an end.
template <class Next>
[[noreturn]] void refuse_cycle(const Queue* start, std::string_view field, Next next) {
  std::vector<std::string_view> path;
  absl::flat_hash_map<const Queue*, std::ptrdiff_t> steps;
  for (; steps.emplace(start, path.size()).second; start = next(*start)) path.emplace_back(start->key);
  refuse_queue(
      *start, field,
      fmt::format("makes a cycle: {} -> {}", fmt::join(path.begin() + steps[start], path.end(), " -> "), start->key));
}

}  // namespace

bool NameFilter::matches(std::string_view name) const {
  const auto names_it = [&](const std::string& each) { return each == name || each == "*"; };
  return (included.empty() || std::ranges::any_of(included, names_it)) && std::ranges::none_of(excluded, names_it);
}

bool Policy::is_in(const Catalog& catalog) {
  return catalog.has_any<Queue>() || catalog.has_any<QueuePolicy>() || catalog.has_any<LimitSet>() ||
         catalog.has_any<VolcanoQueue>();
}

Policy::Policy(const Catalog& catalog, Warnings& warnings, std::span<const Node> nodes) : catalog_(&catalog) {
  if (catalog.has_any<Queue>()) {
    for (const VolcanoQueue* each : catalog.by_name<VolcanoQueue>())
      warnings.add("these Queues of Volcano are not applied, since there are Queues of stowage.io", each->key);
  } else if (catalog.has_any<VolcanoQueue>()) {
    translated_ = std::make_shared<Catalog>(translate_volcano_queues(catalog, nodes, warnings));
    entitles_by_demand_ = are_volcano_queues_weighted(catalog);
  }
  const Catalog& objects = translated_ ? *translated_ : catalog;
  read_settings(objects);
  grow_tree(objects);
  if (settings_.omits_units) infer_units();
  link_superiors(warnings);
  require_no_subordination_cycle();
  read_limit_sets(objects);
  warn_of_idle_settings(warnings);
}

void Policy::read_settings(const Catalog& catalog) {
  const std::vector<const QueuePolicy*> all = catalog.by_name<QueuePolicy>();
  if (all.size() > 1) {
    throw InputError(fmt::format("QueuePolicy {}: there may be only one, and {} is another", all[1]->key, all[0]->key));
  }
  settings_ = all.empty() ? QueuePolicy{.omits_units = true} : *all.front();
}

void Policy::grow_tree(const Catalog& catalog) {
  const std::vector<const Queue*> all = catalog.by_name<Queue>();
  Children children;
  for (const Queue* queue : all) {
    if (!queue->parent.empty() && catalog.find<Queue>(queue->parent) == nullptr)
      refuse_queue(*queue, "parent", no_such_queue(queue->parent));
    children[queue->parent].push_back(queue);
  }
  queues_.reserve(all.size() + 1);
  queues_.emplace_back();
  add_children(kRootQueue, children);
  for (const Queue* queue : all) {
    if (!ids_.contains(queue->key))
      refuse_cycle(queue, "parent", [&](const Queue& each) { return catalog.find<Queue>(each.parent); });
  }
}

void Policy::add_children(QueueId parent, Children& children) {
  for (const Queue* queue : std::exchange(children[queues_[parent].key], {})) {
    const std::uint32_t depth = queues_[parent].depth + 1;
    if (depth > kDeepestQueue) refuse_queue(*queue, "parent", fmt::format("is over {} queues deep", kDeepestQueue));
    const auto id = static_cast<QueueId>(queues_.size());
    const bool holds_quota = queue->share || queue->quota;
    has_quotas_ |= holds_quota;
    ids_[queue->key] = id;
    queues_.push_back({*queue, parent, holds_quota ? id : queues_[parent].holder, depth});
    add_children(id, children);
  }
}

/// Quotas that leave out cpu would get none of it, so where they all do, the units are what they all list.
void Policy::infer_units() {
  std::optional<Amounts> common;
  for (const Branch& queue : queues_) {
    if (!queue.quota || std::ranges::none_of(*queue.quota, is_positive)) continue;
    if (queue.quota->contains(kCpu)) return;
    if (!common) common = queue.quota;
    std::erase_if(*common, [&](const auto& each) { return !queue.quota->contains(each.first); });
  }
  if (!common || common->empty()) return;
  settings_.units = *std::move(common);
  for (auto& [resource, size] : settings_.units) size = 1;
}

void Policy::link_superiors(Warnings& warnings) {
  for (Branch& queue : queues_) {
    for (const auto& [name, given] : queue.superiors) {
      const std::string field = fmt::format("subordinateTo[{}]", queue.thresholds.size());
      if (!ids_.contains(name)) refuse_queue(queue, field + ".queue", no_such_queue(name));
      Branch& superior = queues_[ids_.at(name)];
      const std::optional<std::int32_t> threshold = given ? given : superior.slots_per_node;
      if (!threshold)
        refuse_queue(queue, field + ".threshold", fmt::format("is required, since {} has no slotsPerNode", name));
      if (threshold > superior.slots_per_node.value_or(INT32_MAX)) {
        warnings.inform("these thresholds are above their queues' slotsPerNode, so no placement reaches them",
                        fmt::format("Queue {} spec.{}", queue.key, field));
      }
      superior.is_superior = true;
      // A queue with no slots closes nothing while it has no pods.
      queue.thresholds.emplace_back(ids_.at(name), std::max(*threshold, 1));
    }
  }
}

/// Strikes out the queues whose superiors are all struck out. Each that is left has a superior that is left.
void Policy::require_no_subordination_cycle() const {
  std::vector<std::size_t> superiors_left(queues_.size());
  std::vector<std::vector<QueueId>> subordinates(queues_.size());
  std::vector<QueueId> struck;
  for (QueueId id = 0; id < queues_.size(); ++id) {
    superiors_left[id] = queues_[id].thresholds.size();
    for (const auto& [superior, threshold] : queues_[id].thresholds) subordinates[superior].push_back(id);
    if (superiors_left[id] == 0) struck.push_back(id);
  }
  for (std::size_t i = 0; i < struck.size(); ++i) {
    for (const QueueId id : subordinates[struck[i]]) {
      if (--superiors_left[id] == 0) struck.push_back(id);
    }
  }
  if (struck.size() == queues_.size()) return;
  const auto is_left = [&](std::string_view name) { return superiors_left[ids_.at(name)] > 0; };
  const auto first = std::find_if(queues_.begin() + 1, queues_.end(), [&](auto& each) { return is_left(each.key); });
  refuse_cycle(&*first, "subordinateTo", [&](const Queue& each) {
    return &queues_[ids_.at(std::ranges::find_if(each.superiors, is_left, &Queue::Superior::queue)->queue)];
  });
}

void Policy::read_limit_sets(const Catalog& catalog) {
  limit_sets_ = catalog.by_name<LimitSet>();
  for (const LimitSet* set : limit_sets_) {
    for (std::size_t i = 0; i < set->rules.size(); ++i) {
      const auto require_known = [&](const std::string& name) {
        if (name != "*" && !ids_.contains(name))
          throw InputError(fmt::format("LimitSet {}: spec.rules[{}].queues: {}", set->key, i, no_such_queue(name)));
      };
      std::ranges::for_each(set->rules[i].queues.included, require_known);
      std::ranges::for_each(set->rules[i].queues.excluded, require_known);
    }
  }
}

void Policy::warn_of_idle_settings(Warnings& warnings) const {
  for (const Branch& queue : queues_) {
    if (queue.borrows && !queue.share && !queue.quota)
      warnings.inform("these queues' borrow has no effect, since they have neither a share nor a quota", queue.key);
    for (const auto& [resource, amount] : queue.quota.value_or(Amounts())) {
      if (amount == 0 || settings_.units.contains(resource)) continue;
      warnings.inform("these quotas have no effect, since the resource is not among the QueuePolicy's units",
                      fmt::format("Queue {} {}", queue.key, resource));
    }
    const auto is_listed = [&](const auto& unit) { return queue.quota->contains(unit.first); };
    if (queue.quota && std::ranges::any_of(*queue.quota, is_positive) &&
        std::ranges::none_of(settings_.units, is_listed)) {
      warnings.add(
          "these queues are entitled to nothing, since their quotas list none of the QueuePolicy's units; add the "
          "units to spec.quota",
          fmt::format("Queue {} ({})", queue.key, fmt::join(std::views::keys(settings_.units), ", ")));
    }
  }
  if (!has_quotas_ && !settings_.pool.empty())
    warnings.inform("the poolSelector has no effect, since no queue has a share or a quota");
}

std::string_view Policy::queue_name_of(const Pod& pod) const {
  if (const std::string* label = pod.labels.find(kQueueLabel)) return *label;
  if (!is_volcano()) return "";
  const std::string_view named = volcano_queue_named_by(pod, *catalog_);
  return named.empty() && pod.spec->scheduler_name == kVolcanoScheduler ? kVolcanoDefaultQueue : named;
}

QueueId Policy::queue_of(const Pod& pod) const {
  const std::string_view name = queue_name_of(pod);
  const auto found = name.empty() ? ids_.end() : ids_.find(name);
  return found != ids_.end() ? found->second : kRootQueue;
}

std::optional<std::string> Policy::refusal_of(const Pod& pod) const {
  const std::string_view name = is_volcano() ? queue_name_of(pod) : "";
  if (name.empty()) return std::nullopt;
  const QueueId id = queue_of(pod);
  if (id == kRootQueue) return no_such_queue(name);
  if (!queues_[id].is_open) return fmt::format("queue {} is not open", name);
  if (id + 1 < queues_.size() && queues_[id + 1].parent_id == id)
    return fmt::format("queue {} has children, and so takes no pods", name);
  return std::nullopt;
}

std::string_view Policy::user_of(const Pod& pod) {
  const std::string* name = pod.labels.find(kUserLabel);
  return name != nullptr ? std::string_view(*name) : "";
}

std::optional<std::string> Policy::fault_in(const Pod& pod) const {
  if (const std::string* name = pod.labels.find(kQueueLabel);
      name != nullptr && !name->empty() && !ids_.contains(*name))
    return fmt::format("label {}: {}", kQueueLabel, no_such_queue(*name));
  if (pod.run_seconds < 0) return fmt::format("activeDeadlineSeconds: must be an integer from 1 to {}", INT32_MAX);
  return std::nullopt;
}

void Policy::require_no_fault_in(const Pod& pod, std::string_view kind) const {
  if (const auto fault = fault_in(pod)) throw InputError(fmt::format("{} {}: {}", kind, pod.qualified_name(), *fault));
}

Time Policy::run_seconds_of(const Pod& pod) const {
  if (pod.run_seconds > 0) return pod.run_seconds;
  return settings_.default_run_seconds ? Time{*settings_.default_run_seconds} : kNever;
}

Time end_of_run(Time started, Time run_seconds, Time now) {
  return run_seconds == kNever ? kNever : std::max((started == kNotStarted ? now : started) + run_seconds, now + 1);
}

}  // namespace stowage
