#include "controlplane/kueue/quotas.h"

#include <ranges>

#include <fmt/format.h>

namespace stowage::kueue {
namespace {

Quota& quota_of(Member& member, std::string_view flavor, std::string_view resource) {
  const auto [entry, is_new] = member.quotas.try_emplace({flavor, resource});
  Quota& quota = entry->second;
  if (!is_new) return quota;
  quota.owner = &member;
  quota.flavor = flavor;
  quota.resource = resource;
  quota.parent = member.parent != nullptr ? &quota_of(*member.parent, flavor, resource) : nullptr;
  quota.root = quota.parent != nullptr ? quota.parent->root : &quota;
  if (member.queue != nullptr) quota.root->leaves.push_back(&quota);
  return quota;
}

}  // namespace

Amount Quota::available() const {
  if (parent == nullptr) return nominal - used;
  Amount from_parent = parent->available();
  if (borrowing_limit) from_parent = std::min(from_parent, nominal - unlendable - used_of_parent() + *borrowing_limit);
  return unlendable_left() + from_parent;
}

Amount Quota::most() const {
  if (parent == nullptr) return nominal;
  const Amount reach = unlendable + parent->most();
  return borrowing_limit ? std::min(reach, nominal + *borrowing_limit) : reach;
}

void Quota::add(Amount amount) {
  const Amount before = used_of_parent();
  used += amount;
  if (parent != nullptr) parent->add(used_of_parent() - before);
}

const Quota* Quota::source_of(Amount amount) const {
  if (used + amount <= nominal) return this;
  return parent != nullptr ? parent->source_of(std::max<Amount>(0, amount - unlendable_left())) : nullptr;
}

int Quota::borrowing_level(Amount amount) const {
  const Quota* source = source_of(amount);
  return (source != nullptr ? source : root)->owner->height;
}

void Charges::add(Quota* quota, Amount amount) {
  auto* known = std::ranges::find(all_, quota, &Charge::quota);
  (known != all_.end() ? *known : all_.emplace_back(Charge{quota})).amount += amount;
}

Amount Charges::on(const Quota* quota) const {
  const auto* known = std::ranges::find(all_, quota, &Charge::quota);
  return known != all_.end() ? known->amount : 0;
}

bool Charges::are_available() const {
  return std::ranges::all_of(all_, [](const Charge& each) { return each.amount <= each.quota->available(); });
}

int Charges::borrowing_level() const {
  int level = 0;
  for (const auto& [quota, amount] : all_) level = std::max(level, quota->borrowing_level(amount));
  return level;
}

bool Offer::is_wanted_by(const PodSpec& spec) const {
  return std::ranges::any_of(quotas, [&](const Quota* each) { return spec.requests.held.amount(each->resource) > 0; });
}

void Offer::charge(const PodSpec& spec, std::uint32_t pods, Charges& charges) const {
  for (Quota* quota : quotas) {
    if (const std::int64_t amount = spec.requests.held.amount(quota->resource))
      charges.add(quota, Amount{amount} * pods);
  }
}

const Member* Member::meeting_with(const Member& other) const {
  if (this == &other) return this;
  return depth >= other.depth ? parent->meeting_with(other) : meeting_with(*other.parent);
}

Cohorts::Cohorts(const Catalog& catalog) : catalog_(catalog) {
  for (const ClusterQueue* queue : catalog.by_name<ClusterQueue>()) {
    Member& member = queues_.emplace_back(Member{queue->key, queue, static_cast<std::uint32_t>(queues_.size())});
    if (queue->stop_policy != StopPolicy::kNone) member.why_inactive = "it is stopped";
    join_tree(member);
    add_quotas(member, queue->groups);
  }
  // A cohort without ClusterQueues can still lend to its parent.
  for (const QueueCohort* cohort : catalog.by_name<QueueCohort>()) {
    if (Member* member = cohort_named(cohort->key)) add_quotas(*member, cohort->groups);
  }
  settle_lending();
}

Member* Cohorts::find_queue(std::string_view name) {
  const auto found = std::ranges::lower_bound(queues_, name, {}, &Member::name);
  return found != queues_.end() && found->name == name ? &*found : nullptr;
}

/// Null if its parents never end.
Member* Cohorts::cohort_named(std::string_view name) {
  std::vector<std::string_view> path;
  while (!name.empty() && !cohorts_.contains(name)) {
    if (std::ssize(path) == kDeepestCohort) return nullptr;
    path.push_back(name);
    const auto* definition = catalog_.find<QueueCohort>(std::string(name));
    name = definition != nullptr ? std::string_view(definition->parent) : "";
  }
  Member* member = name.empty() ? nullptr : &cohorts_.at(name);
  if (member != nullptr && member->depth + std::ssize(path) >= kDeepestCohort) return nullptr;
  for (const std::string_view step : std::views::reverse(path)) {
    const int depth = member != nullptr ? member->depth + 1 : 0;
    member = &cohorts_.emplace(step, Member{.name = step, .parent = member, .depth = depth}).first->second;
  }
  return member;
}

void Cohorts::join_tree(Member& queue) {
  if (queue.queue->cohort.empty()) return;
  queue.parent = cohort_named(queue.queue->cohort);
  if (queue.parent == nullptr) {
    queue.why_inactive =
        fmt::format("the parents of Cohort {} make a cycle, or are over {} deep", queue.queue->cohort, kDeepestCohort);
    return;
  }
  queue.depth = queue.parent->depth + 1;
  for (Member* cohort = queue.parent; cohort != nullptr; cohort = cohort->parent)
    cohort->height = std::max(cohort->height, queue.depth - cohort->depth);
}

void Cohorts::add_quotas(Member& member, const std::vector<ResourceGroup>& groups) {
  static const ResourceFlavor kBlank;
  for (const ResourceGroup& group : groups) {
    std::vector<Offer>& offers = member.groups.emplace_back();
    for (const auto& [name, quotas] : group.flavors) {
      const auto* flavor = catalog_.find<ResourceFlavor>(name);
      if (flavor == nullptr && member.queue != nullptr && member.why_inactive.empty())
        member.why_inactive = fmt::format("ResourceFlavor {} is not in the input", name);
      Offer& offer = offers.emplace_back(Offer{name, flavor != nullptr ? flavor : &kBlank});
      for (const ResourceGroup::Quota& given : quotas) {
        Quota& quota = *offer.quotas.emplace_back(&quota_of(member, name, given.resource));
        quota.nominal = given.nominal;
        quota.borrowing_limit = given.borrowing_limit;
        if (given.lending_limit) lending_limits_[&quota] = *given.lending_limit;
      }
    }
  }
}

/// From the leaves up.
void Cohorts::settle_lending() {
  std::vector<Member*> members;
  for (Member& queue : queues_) members.push_back(&queue);
  for (auto& [name, cohort] : cohorts_) members.push_back(&cohort);
  std::ranges::sort(members, std::greater(), &Member::depth);
  for (Member* member : members) {
    for (auto& [key, quota] : member->quotas) {
      const auto limit = lending_limits_.find(&quota);
      if (limit != lending_limits_.end()) quota.unlendable = std::max<Amount>(0, quota.nominal - limit->second);
      if (!member->why_inactive.empty()) quota.unlendable = quota.nominal;
      if (quota.parent != nullptr) quota.parent->nominal += quota.nominal - quota.unlendable;
    }
  }
}

}  // namespace stowage::kueue
