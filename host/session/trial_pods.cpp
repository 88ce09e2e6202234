#include "host/session/trial_pods.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "controlplane/admission.h"
#include "model/assertion.h"
#include "model/hashing.h"

namespace stowage::host {

namespace {

auto group_key_of(const Pod& pod) {
  return std::tuple<bool, bool, bool, const std::string&, const Labels&, ByValue<PodSpec>>(
      pod.terminating, pod.volumes != nullptr, pod.group != nullptr, pod.ns, pod.labels, {pod.spec.get()});
}

void add_held(const Requests& requests, Requests& total) {
  total.held += requests.held;
  total.held_scored += requests.held_scored;
}

/// Returns false if the sum must be made anew: it has been cut off, or may list a resource that no pod holds now.
bool subtract_held(const Resources& held, Resources& sum) {
  if (!held.scalars.empty() || std::max({sum.cpu, sum.memory, sum.ephemeral_storage, sum.pods}) == INT64_MAX)
    return false;
  sum.cpu -= held.cpu;
  sum.memory -= held.memory;
  sum.ephemeral_storage -= held.ephemeral_storage;
  sum.pods -= held.pods;
  return true;
}

}  // namespace

std::size_t TrialPods::HashOfTraits::operator()(const Pod& pod) const { return absl::HashOf(group_key_of(pod)); }

bool TrialPods::HaveLikeTraits::operator()(const Pod& a, const Pod& b) const {
  return group_key_of(a) == group_key_of(b);
}

TrialPods::TrialPods(const Backlog& backlog) : priorities_(backlog.cluster()), nodes_(backlog.nodes().size()) {
  slots_.reserve(backlog.bound_pods().size());
  for (const BoundPod& pod : backlog.bound_pods()) count(add(pod), 1);
}

TrialPods::Group& TrialPods::group_of(const Pod& pod) {
  if (!slots_.empty() && HaveLikeTraits()(*slots_.back().group->sample, pod)) return *slots_.back().group;
  auto& [sample, group] = *by_sample_.try_emplace(pod).first;
  if (group == nullptr)
    index_.add(group = &groups_.emplace_back(Group{&sample, priorities_.priority_of(*pod.spec)}), sample);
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
  slots_.back().group->slots.pop_back();
  slots_.pop_back();
}

void TrialPods::count(Slot slot, int sign) {
  Entry& entry = slots_[slot];
  assert_that(std::exchange(entry.is_present, sign > 0) != (sign > 0), "a pod comes and goes in turn");
  const bool is_first_or_last = (entry.group->present += sign) == (sign > 0 ? 1 : 0);
  if (is_first_or_last && (groups_by_priority_[entry.group->priority] += sign) == 0)
    groups_by_priority_.erase(entry.group->priority);
  const Requests& requests = entry.group->sample->spec->requests;
  using_stand_ins_ += requests.use_stand_ins() ? sign : 0;
  OnNode& node = nodes_[entry.pod.node];
  if (sign > 0) {
    node.slots.push_back(slot);
    return add_held(requests, node.total);
  }
  std::erase(node.slots, slot);
  if (subtract_held(requests.held, node.total.held) && subtract_held(requests.held_scored, node.total.held_scored))
    return;
  node.total = {};
  for (const Slot other : node.slots) add_held(slots_[other].group->sample->spec->requests, node.total);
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
  // Each pod is a few cache misses, which this lets overlap.
  for (const Slot slot : nodes_[node].slots) __builtin_prefetch(&slots_[slot].pod.pod->labels);
  for (const Slot slot : nodes_[node].slots) {
    const Pod& pod = *slots_[slot].pod.pod;
    __builtin_prefetch(&pod.spec->requests);
    __builtin_prefetch(&pod.terminating);
    if (!pod.labels.empty()) __builtin_prefetch(&*pod.labels.begin());
  }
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
  for (const ConcernIndex::Group found : index_.find(concerns())) {
    const Group& group = *static_cast<const Group*>(found);
    const bool are_alike = !group.sample->volumes && !group.sample->group;
    for (const Slot slot : group.slots) {
      if (!slots_[slot].is_present) continue;
      BoundPod& bound = concerned_.emplace_back(slots_[slot].pod);
      if (are_alike) bound.pod = group.sample;
    }
  }
  return concerned_;
}

void TrialPods::collect(const Concerns& concerns, std::vector<const Pod*>& pods) const {
  for (const ConcernIndex::Group group : index_.find(concerns)) {
    for (const Slot slot : static_cast<const Group*>(group)->slots) {
      if (slots_[slot].is_present) pods.push_back(slots_[slot].pod.pod);
    }
  }
}

std::int32_t TrialPods::lowest_priority(const Priorities&) const {
  return groups_by_priority_.empty() ? INT32_MAX : groups_by_priority_.begin()->first;
}

std::shared_ptr<const BudgetIndex> TrialPods::budgets_in(const Catalog& catalog) {
  if (!budgets_) budgets_ = BoundPods::budgets_in(catalog);
  return budgets_;
}

}  // namespace stowage::host
