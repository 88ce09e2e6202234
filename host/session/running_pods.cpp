#include "host/session/running_pods.h"

#include <algorithm>

#include "model/assertion.h"

namespace stowage::host {

RunningPods::RunningPods(const std::deque<Pod>& samples, const Priorities& priorities, std::size_t nodes)
    : by_node_(nodes) {
  for (const Pod& sample : samples) sorts_.push_back({&sample, priorities.priority_of(*sample.spec)});
}

RunningPods::Slot RunningPods::slot_of(const BoundPod& pod) const {
  const auto found =
      std::ranges::find(by_node_[pod.node], pod.name.data(), [&](Slot slot) { return slots_[slot].bound.name.data(); });
  assert_that(found != by_node_[pod.node].end(), "a victim is on its node");
  return *found;
}

RunningPods::Slot RunningPods::add(SortId sort, const BoundPod& pod, std::shared_ptr<const GpuShares> gpu_shares) {
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<Slot>(slots_.size()));
    slots_.emplace_back();
  }
  const Slot slot = free_slots_.back();
  free_slots_.pop_back();
  std::vector<Slot>& like_pods = sorts_[sort].slots;
  Entry& entry = slots_[slot];
  entry.name = pod.name;
  entry.bound = pod;
  entry.bound.name = entry.name;
  entry.gpu_shares = std::move(gpu_shares);
  entry.bound.gpu_shares = entry.gpu_shares.get();
  entry.sort = sort;
  entry.place_in_sort = static_cast<std::uint32_t>(like_pods.size());
  if (like_pods.empty()) count(sorts_[sort], 1);
  like_pods.push_back(slot);
  by_node_[pod.node].push_back(slot);
  return slot;
}

void RunningPods::remove(Slot slot) {
  const Entry& entry = slots_[slot];
  std::vector<Slot>& like_pods = sorts_[entry.sort].slots;
  slots_[like_pods[entry.place_in_sort] = like_pods.back()].place_in_sort = entry.place_in_sort;
  like_pods.pop_back();
  if (like_pods.empty()) count(sorts_[entry.sort], -1);
  std::erase(by_node_[entry.bound.node], slot);
  free_slots_.push_back(slot);
}

void RunningPods::count(Sort& sort, int sign) {
  if ((sorts_by_priority_[sort.priority] += sign) == 0) sorts_by_priority_.erase(sort.priority);
  sorts_using_stand_ins_ += sort.sample->spec->requests.use_stand_ins() ? sign : 0;
  if (!std::exchange(sort.was_listed, true)) changed_sorts_.push_back(&sort);
}

void RunningPods::for_each_on(NodeIndex node, Visitor visit) const {
  for (const Slot slot : by_node_[node]) visit(slots_[slot].bound);
}

std::span<const BoundPod> RunningPods::of_concern(absl::FunctionRef<Concerns()> concerns) {
  for (Sort* sort : std::exchange(changed_sorts_, {})) {
    sort->was_listed = false;
    if (std::exchange(sort->is_indexed, !sort->slots.empty()) == !sort->slots.empty()) continue;
    sort->is_indexed ? index_.add(sort, *sort->sample) : index_.remove(sort, *sort->sample);
  }
  concerned_.clear();
  for (const ConcernIndex::Group group : index_.find(concerns())) {
    for (const Slot slot : static_cast<const Sort*>(group)->slots) concerned_.push_back(slots_[slot].bound);
  }
  return concerned_;
}

}  // namespace stowage::host
