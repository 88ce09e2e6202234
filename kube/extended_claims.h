#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "kube/device_binder.h"

namespace stowage::kube {

/// Creates the ResourceClaim through which devices meet a pod's extended resources, and names it in the pod's status.
///
/// Each placement has a claim of its own, whose name is chosen here so that its creation can be repeated. Any other
/// such claim of a pending pod is left over, and is removed as kube-scheduler would remove it.
class ExtendedClaims {
 public:
  ExtendedClaims(Client& client, Outbox& outbox, const Mirror& mirror, DeviceBinder& devices, Monitor& monitor)
      : client_(client), outbox_(outbox), mirror_(mirror), devices_(devices), monitor_(monitor) {}

  /// For each version of a pending pod. Returns whether its status has come to name a claim that it must not be bound
  /// with.
  bool pod_pending(const std::string& key, const Pod& pod, io::Field object);
  /// For each version of a ResourceClaim, and once it has gone.
  void claim_changed(const std::string& key);

  /// Adds a latch if the pod needs a claim, or has something left over. The latter fails.
  void prepare(const Pod& pod, const Prerequisites* prerequisites, Latches& latches);
  /// For a placement that is certainly void.
  void withdraw(const std::string& pod);
  /// It is no longer pending.
  void forget(const std::string& pod);

  /// For a short while after something is found to be left over, until it has gone.
  bool awaits_removal();

 private:
  struct Order {
    Pod pod;
    ClaimAllocation claim;
    Json requests;
    Json mappings;
    std::weak_ptr<Latch> latch;
    std::shared_ptr<Latch> reservation;  ///< Null until the claim exists.
    bool was_allocated = false;
    std::string failure;
  };

  struct File {
    std::uint64_t uid = 0;
    std::vector<std::string> containers;  ///< Init containers come first.
    std::string shown_claim;              ///< The key of the one that its status names.
    std::optional<Order> order;
    std::string answered;  ///< The last request, if the watch is about to show its outcome.

    bool has_ordered(const std::string& claim) const { return order && order->claim.claim == claim; }
    bool shows_other_claim() const { return !shown_claim.empty() && !has_ordered(shown_claim); }
  };

  Order order_for(const Pod& pod, ClaimAllocation claim, const File& file) const;
  const ResourceClaim* leftover_of(const std::string& pod, const File& file) const;
  void review(const std::string& pod);
  std::optional<Request> compose(const std::string& pod);
  std::optional<Request> next_to_remove(const std::string& pod, const File& file) const;
  std::optional<Request> next_to_fill(const std::string& pod, File& file);
  void take_answer(const std::string& pod, const std::string& request, const Response& response);

  Client& client_;
  Outbox& outbox_;
  const Mirror& mirror_;
  DeviceBinder& devices_;
  Monitor& monitor_;
  std::map<std::string, File> files_;                     ///< Of the pending pods that request extended resources.
  absl::flat_hash_map<std::string, std::string> owners_;  ///< By claim.
  absl::flat_hash_map<std::string, std::set<std::string>> owned_;  ///< By pod.
  std::set<std::string> with_letters_;
  std::map<std::string, std::optional<Clock::time_point>> removals_;  ///< By pod: since when rounds have waited.
};

}  // namespace stowage::kube
