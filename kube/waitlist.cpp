#include "kube/waitlist.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

namespace stowage::kube {
namespace {

unsigned changes_that_may_lift(const Explanation& reason, const Pod& pod) {
  using enum Explanation::Kind;
  if (reason.kind == kGated) return 0;
  if (reason.kind == kUnsupported) return kDevices;
  unsigned changes = kNodes | kDefinitions;
  for (const auto& [objection, nodes] : reason.nodes_by_objection) changes |= traits_of(objection.refusal).lifted_by;
  if (!pod.spec->spread.empty()) changes &= ~kOwners;            // They only decide a default spread.
  if (pod.group && pod.group->is_implied()) changes |= kOwners;  // Its Job may come to need fewer pods.
  if (reason.kind != kNoFeasibleNode) changes |= kRoom;
  if (pod.volumes || pod.group) changes |= kStorage;
  if (pod.resource_claims || !pod.spec->requests.extended.empty() || pod.group) changes |= kDevices;
  if (pod.group || std::ranges::any_of(pod.spec->spread, &SpreadConstraint::hard) ||
      !std::ranges::all_of(pod.spec->affinity, &PodAffinityTerm::is_preferred)) {
    changes |= kCounts;
  }
  return changes;
}

}  // namespace

std::string gang_key_of(const Pod& pod) {
  return pod.group ? fmt::format("{}/{}/{}/{}", pod.ns, pod.group->workload, pod.group->name, pod.group->replica) : "";
}

bool Waitlist::put(const std::string& key, Pod pod) {
  const auto [entry, is_new] = waiters_.try_emplace(key);
  Waiter& waiter = entry->second;
  const bool has_changed = is_new || !are_scheduled_alike(waiter.pod, pod);
  if (!is_new && waiter.pod.nominated_node != pod.nominated_node && waiter.state != State::kPlaced) wake(kRoom);
  waiter.pod = std::move(pod);
  if (has_changed && waiter.state != State::kPlaced) retry(key, false);
  return has_changed;
}

host::Batch Waitlist::take_batch(bool has_policy) {
  absl::flat_hash_set<std::string> due_gangs;
  bool has_any = false;
  for (auto& [key, waiter] : waiters_) {
    if (waiter.state == State::kWaiting && (waiter.awaited & changes_) != 0) waiter.state = State::kDue;
    if (waiter.state != State::kDue) continue;
    has_any = true;
    if (waiter.pod.group) due_gangs.insert(gang_key_of(waiter.pod));
  }
  changes_ = 0;
  has_due_ = false;

  host::Batch batch;
  if (!has_any) return batch;
  for (const auto& [key, waiter] : waiters_) {
    const Pod& pod = waiter.pod;
    if (waiter.state == State::kDue || (waiter.state == State::kWaiting && (has_policy || !pod.nominated_node.empty() ||
                                                                            due_gangs.contains(gang_key_of(pod))))) {
      batch.add({pod});
    }
  }
  return batch;
}

void Waitlist::mark_refused(const std::string& key, const Explanation& reason) {
  Waiter& waiter = waiters_.at(key);
  waiter.state = State::kWaiting;
  waiter.awaited = changes_that_may_lift(reason, waiter.pod);
}

void Waitlist::retry(const std::string& key, bool has_failed) {
  const auto found = waiters_.find(key);
  if (found == waiters_.end()) return;
  found->second.state = has_failed ? State::kResting : State::kDue;
  has_due_ |= !has_failed;
  if (!has_failed) return;
  client_.after(found->second.rest.next(), [this, key] {
    if (waiters_.contains(key) && waiters_.at(key).state == State::kResting) retry(key, false);
  });
}

}  // namespace stowage::kube
