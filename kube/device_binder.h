#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "kube/claim_patches.h"
#include "kube/latch.h"
#include "kube/mirror.h"
#include "kube/outbox.h"

namespace stowage::kube {

/// Allocates ResourceClaims and reserves them for their pods, before those are bound.
///
/// A claim has one write at a time, which names the version that it is for. Its outcome is known once the watch shows a
/// later version. Until then the devices that it gives out stay taken, even if its pods have been withdrawn.
class DeviceBinder {
 public:
  DeviceBinder(Client& client, Outbox& outbox, Mirror& mirror, Monitor& monitor)
      : client_(client), outbox_(outbox), mirror_(mirror), monitor_(monitor) {}

  /// Adds a latch for each of the pod's claims, which opens when the claim shows its reservation.
  void prepare(const Pod& pod, const Prerequisites* prerequisites, Latches& latches);
  /// The same for one claim that is deleted if its placement is given up, so that `unreserve` need not know of it. For
  /// as long as the latch lives, the caller must see to it that the devices are kept from other claims.
  std::shared_ptr<Latch> reserve(const Pod& pod, const ClaimAllocation& claim);
  /// For a placement that is certainly void. The allocations stay, as with kube-scheduler.
  void unreserve(const std::string& pod);
  void forget(const std::string& pod) { placed_.erase(pod); }
  /// Unless it changes first. Returns false if that has been tried in vain for this version of it.
  bool deallocate(const std::string& claim);
  /// For a short while after `deallocate`, until the claim changes.
  bool awaits_deallocation() const;

  /// For each version of an object of the two kinds, and with nothing when it has gone.
  void claim_changed(const std::string& key, std::optional<io::Field> object);
  void class_changed(const std::string& name, std::optional<io::Field> object);

  /// Whether a write might yet take effect without this having heard of it.
  bool has_doubts() const;

 private:
  struct Consumer : PodIdentity {
    std::uint64_t hashed_uid = 0;
  };

  struct Wish {
    Consumer pod;
    ClaimAllocation claim;
    std::weak_ptr<Latch> latch;
  };

  struct Write {
    Request request;
    std::string version;
    bool is_answered = false;
    bool was_in_doubt = false;
  };

  /// What is still to be done for one claim.
  struct Work {
    std::vector<Wish> wishes;
    std::vector<Consumer> leaving;
    std::string version_to_deallocate;
    std::map<std::string, DriverConfigs> configs;  ///< As `ClaimPatches::allocate` takes them.
    std::optional<std::string> config_asked_for;
    std::string stored;             ///< Empty until it has been read.
    std::string version_of_stored;  ///< The watch's, when that was asked for.
    std::optional<Write> write;
    bool has_letter = false;
  };

  /// Latches are told last, since they may call back. The failure is empty for one that opens.
  using News = std::vector<std::pair<std::weak_ptr<Latch>, std::string>>;
  static void tell(const News& news);

  Consumer consumer_for(const Pod& pod) const;
  void post(const std::string& key, std::int64_t rank = Outbox::kUrgent);
  std::optional<Request> compose(const std::string& key);
  News settle(const std::string& key, Work& work) const;
  /// Nothing while it is still to be written, and empty once the claim shows it.
  std::optional<std::string> outcome_of(const Wish& wish, const ResourceClaim* claim) const;
  std::optional<Request> next_request(const ResourceClaim& claim, Work& work);
  static bool lacks_stored(const ClaimPatches& patches, Work& work);
  Request next_to_allocate(const ResourceClaim& claim, const ClaimPatches& patches, Work& work);
  void take_answer(const std::string& key, const Response& response);
  News give_up(const std::string& key, Work& work, const Response& response);
  void drop_write(const std::string& key, Work& work);

  Client& client_;
  Outbox& outbox_;
  Mirror& mirror_;
  Monitor& monitor_;
  std::map<std::string, Work> work_;
  absl::flat_hash_map<std::string, std::pair<Consumer, std::vector<std::string>>> placed_;  ///< With their claims.
  std::map<std::string, Clock::time_point> deallocations_;  ///< When each was first asked for.
  // What the model has no place for.
  absl::flat_hash_set<std::string> configured_classes_;
  absl::flat_hash_set<std::string> configured_claims_;
  absl::flat_hash_set<std::string> protected_claims_;
};

}  // namespace stowage::kube
