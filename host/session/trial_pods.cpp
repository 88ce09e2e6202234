#include "host/session/trial_pods.h"

#include <algorithm>

#include "controlplane/admission.h"
#include "model/assertion.h"

namespace stowage::host {

namespace {

bool have_like_traits(const Pod& a, const Pod& b) {
  return are_counted_alike(a, b) && !a.volumes == !b.volumes && !a.group == !b.group;
}

void add_held(const Pod& pod, Requests& total) {
  total.held += pod.spec->requests.held;
  total.held_scored += pod.spec->requests.held_scored;
}

/// False, with nothing taken, if the total has to be added up again: a sum is cut off, or a resource may go unlisted.
bool take_held(const Pod& pod, Requests& total) {
  const Requests& own = pod.spec->requests;
  const auto is_cut_off = [](const Resources& sum) {
    return std::max({sum.cpu, sum.memory, sum.ephemeral_storage, sum.pods}) == INT64_MAX;
  };
  if (!own.held.scalars.empty() || !own.held_scored.scalars.empty() || is_cut_off(total.held) ||
      is_cut_off(total.held_scored))
    return false;
  const auto take = [](const Resources& part, Resources& sum) {
    sum.cpu -= part.cpu;
    sum.memory -= part.memory;
    sum.ephemeral_storage -= part.ephemeral_storage;
    sum.pods -= part.pods;
  };
  take(own.held, total.held);
  take(own.held_scored, total.held_scored);
  return true;
}

}  // namespace

TrialPods::TrialPods(const Backlog& backlog) : priorities_(backlog.cluster()), nodes_(backlog.nodes().size()) {
  slots_.reserve(backlog.bound_pods().size());
  for (const BoundPod& pod : backlog.bound_pods()) count(add(pod), 1);
}

TrialPods::Group& TrialPods::group_of(const Pod& pod) {
  if (!slots_.empty() && have_like_traits(*slots_.back().group->pod, pod)) return *slots_.back().group;
  Group*& group = by_first_pod_[&pod];
  if (group == nullptr) index_.add(group = &groups_.emplace_back(Group{&pod, priorities_.priority_of(*pod.spec)}), pod);
  return *group;
}

TrialPods::Slot TrialPods::add(const BoundPod& pod) {
  const auto slot = static_cast<Slot>(slots_.size());
  Group& group = group_of(*pod.pod);
  group.slots.push_back(slot);
  slots_.push_back({pod, &group});
  return slot;
}

void TrialPods::drop_last() {
  assert_that(!slots_.back().is_present, "a slot is dropped only once its pod has left");
  Group& group = *slots_.back().group;
  group.slots.pop_back();
  slots_.pop_back();
  if (!group.slots.empty()) return;
  assert_that(&group == &groups_.back(), "groups are dropped in the order of their first slots");
  index_.remove(&group, *group.pod);
  by_first_pod_.erase(group.pod);
  groups_.pop_back();
}

void TrialPods::count(Slot slot, int sign) {
  Entry& entry = slots_[slot];
  assert_that(std::exchange(entry.is_present, sign > 0) != (sign > 0), "a pod comes and goes in turn");
  const bool is_first_or_last = (entry.group->present += sign) == (sign > 0 ? 1 : 0);
  if (is_first_or_last && (groups_by_priority_[entry.group->priority] += sign) == 0)
    groups_by_priority_.erase(entry.group->priority);
  using_stand_ins_ += entry.group->pod->spec->requests.use_stand_ins() ? sign : 0;
  OnNode& node = nodes_[entry.pod.node];
  if (sign > 0) {
    node.slots.push_back(slot);
    return add_held(*entry.group->pod, node.total);
  }
  std::erase(node.slots, slot);
  if (take_held(*entry.group->pod, node.total)) return;
  node.total = {};
  for (const Slot other : node.slots) add_held(*slots_[other].group->pod, node.total);
}

void TrialPods::drop_last_node() {
  assert_that(nodes_.back().slots.empty(), "a node leaves after its pods");
  nodes_.pop_back();
}

void TrialPods::swap_nodes(NodeIndex a, NodeIndex b) {
  std::swap(nodes_[a], nodes_[b]);
  for (const NodeIndex node : {a, b}) {
    for (const Slot slot : nodes_[node].slots) slots_[slot].pod.node = node;
  }
}

void TrialPods::for_each_on(NodeIndex node, Visitor visit) const {
  for (const Slot slot : nodes_[node].slots) visit(slots_[slot].pod);
}

const Requests* TrialPods::total_on(NodeIndex node) const {
  const Requests& total = nodes_[node].total;
  bool is_cut_off = false;
  for (const Resources* sum : {&total.held, &total.held_scored})
    sum->for_each([&](std::string_view, std::int64_t amount) { is_cut_off |= amount == INT64_MAX; });
  return is_cut_off ? nullptr : &total;
}

std::span<const BoundPod> TrialPods::of_concern(absl::FunctionRef<Concerns()> concerns) {
  concerned_.clear();
  for (const ConcernIndex::Group group : index_.find(concerns())) {
    for (const Slot slot : static_cast<const Group*>(group)->slots) {
      if (slots_[slot].is_present) concerned_.push_back(slots_[slot].pod);
    }
  }
  return concerned_;
}

std::int32_t TrialPods::lowest_priority(const Priorities&) const {
  return groups_by_priority_.empty() ? INT32_MAX : groups_by_priority_.begin()->first;
}

std::shared_ptr<const BudgetIndex> TrialPods::budgets_in(const Catalog& catalog) {
  if (!budgets_) budgets_ = BoundPods::budgets_in(catalog);
  return budgets_;
}

}  // namespace stowage::host
