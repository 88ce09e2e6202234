#pragma once

#include <deque>
#include <optional>
#include <set>

#include "host/session/session.h"
#include "kube/reflector.h"

namespace stowage::kube {

using enum Changed::Sort;

/// What a pending pod's status says of its scheduling.
struct Verdict {
  std::string reason;  ///< Of its PodScheduled condition.
  std::string message;
  std::string nominated_node;

  bool operator==(const Verdict&) const = default;
};

/// Keeps a session in step with a cluster. Pending pods are not stored in it, but passed on.
class Mirror {
 public:
  /// Told of each change once it has been made.
  class Observer {
   public:
    virtual ~Observer() = default;

    /// For each version of a pod that is this scheduler's to place. `fault` is empty unless it could not be read.
    virtual void pod_pending(const std::string& key, Pod pod, io::Field object, Verdict shown, std::string fault) = 0;
    /// For each version of a pod that is another scheduler's to place.
    virtual void rival_pending(const std::string& key, const Pod& pod) = 0;
    virtual void pod_bound(const std::string& key, const std::string& node) = 0;
    virtual void pod_gone(const std::string& key) = 0;
    /// It has changed, gone, or taken a load that no placement foresaw.
    virtual void node_upset(const std::string& name) = 0;
    /// It is new, has changed, or has lost a pod.
    virtual void room_opened(const std::string& node) = 0;
    /// Or the volume that is kept for it.
    virtual void claim_changed(const std::string& key) = 0;
    /// For each version of a ResourceClaim or a DeviceClass, and with nothing once it has gone.
    virtual void resource_claim_changed(const std::string& key, std::optional<io::Field> object) = 0;
    virtual void device_class_changed(const std::string& name, std::optional<io::Field> object) = 0;
    virtual void wake(unsigned changes) = 0;
  };

  Mirror(Client& client, const host::SessionOptions& options, std::vector<Profile> profiles,
         std::chrono::seconds watch_length, Monitor& monitor, Observer& observer);

  bool is_current() const { return std::ranges::none_of(reflectors_, &Reflector::is_awaited); }
  /// Of a kind whose name no other has. Null if there is no such object.
  const Stamp* stamp_of(std::string_view kind, const std::string& key) const { return by_kind_.at(kind)->find(key); }
  template <class T>
  std::string path_of(const std::string& key) const {
    return kube::path_of(kKindOf<T>.plural, key, by_kind_.at(kKindOf<T>.name)->api_version());
  }
  /// The plural of a kind that is not wholly known, so that a device which seems free may not be. Empty if none is.
  std::string_view kind_that_hides_devices() const;
  const host::Store& store() const { return session_.store(); }
  const Catalog& catalog() const { return store().surroundings().catalog; }
  /// Null unless the pod is on a node, or assumed to be.
  const host::SessionPod* find_bound(const std::string& key) const;
  const Profile& profile_of(const Pod& pod) const;
  /// Whether pods that a scheduler has evicted are still leaving the node.
  bool is_being_cleared(const std::string& node) const;
  /// Whether the node's pods, some of which are this scheduler's, request more than it has of something in `requests`.
  bool is_overcommitted(const std::string& node, const Resources& requests) const;

  /// Throws InputError if the policy is at fault.
  StoredResult place(host::Batch batch);
  void release(const std::string& key);
  void hold_devices(const ClaimAllocation& claim) { session_.hold_devices(claim); }
  void drop_hold_on_devices(const std::string& claim);

 private:
  void put(const ObjectKind& kind, const std::string& key, io::Field object, io::ListType type);
  void put_unreadable(const ObjectKind& kind, const std::string& key, io::Field object, const std::string& fault);
  void put_pod(const std::string& key, Pod pod, io::Field object, std::string fault);
  void put_node(Node node);
  void put_resource_claim(ResourceClaim claim, io::Field object);
  void put_device_class(DeviceClass device_class, io::Field object);
  void put_other(const ObjectKind& kind, const std::string& key, Change change);
  void erase(const ObjectKind& kind, const std::string& key);
  void erase_pod(const std::string& key);
  void tell_of_change(const ObjectKind& kind, const std::string& key);
  void apply(Change change);

  Monitor& monitor_;
  Observer& observer_;
  host::Session session_;
  std::map<std::pair<std::string_view, std::string>, std::string> unreadable_policy_;
  std::set<std::pair<std::string_view, std::string>> unreadable_devices_;  ///< By plural and key.
  std::deque<Reflector> reflectors_;
  std::map<std::string_view, const Reflector*> by_kind_;
};

}  // namespace stowage::kube
