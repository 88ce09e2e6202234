#pragma once

#include <set>
#include <span>

#include <absl/container/flat_hash_map.h>

#include "model/catalog.h"
#include "stowage/explanation.h"

namespace stowage {

/// Lists filed under a label that a node must have for their items to reach it. Local volumes are as many as nodes.
template <class List>
class ByNodeLabel {
 public:
  /// The lists in which something belongs that reaches the nodes which meet all of `requirements`.
  template <class Visit>
  void for_each_home(const std::vector<Requirement>& requirements, Visit visit) {
    const Requirement* chosen = nullptr;
    for (const Requirement& each : requirements) {
      if (each.op == Operator::kIn && (chosen == nullptr || each.key == kHostnameLabel)) chosen = &each;
    }
    if (chosen == nullptr) return visit(anywhere_);
    for (const std::string& value : chosen->values) visit(by_label_[chosen->key][value]);
  }

  template <class Visit>
  void for_each_near(const Node& node, Visit visit) const {
    visit(anywhere_);
    for (const auto& [key, by_value] : by_label_) {
      const std::string* value = node.labels.find(key);
      const auto list = value == nullptr ? by_value.end() : by_value.find(*value);
      if (list != by_value.end()) visit(list->second);
    }
  }

 private:
  List anywhere_;
  std::map<std::string, absl::flat_hash_map<std::string, List>> by_label_;
};

/// What one StorageClass can give a waiting claim: a volume that exists, or a new one.
class VolumePool {
 public:
  /// It points to the objects that it is given.
  VolumePool(const StorageClass& storage_class, bool checks_capacity)
      : class_(storage_class), checks_capacity_(checks_capacity) {}

  void add(const Volume& volume);
  void remove(const Volume& volume);
  void add(const StorageCapacity& capacity);

  /// The volume that a claim would be bound to on this node, other than those `chosen`, or null.
  const Volume* pick(const std::string& claim, std::uint64_t uid, const ClaimSpec& spec, const Node& node,
                     std::span<const Volume* const> chosen) const;
  std::optional<Refusal> provisioning_refusal(std::int64_t bytes, const Node& node) const;

  bool can_refuse() const { return !provisions() || checks_capacity_ || !class_.allowed_topologies.empty(); }
  bool size_matters() const { return checks_capacity_ || has_had_volumes_; }
  bool reserves_for(const std::string& claim) const { return reserved_.contains(claim); }
  /// Whether the next of its free volumes would serve any claim that `taken` would have, on any node.
  bool has_substitute(const Volume& taken);

 private:
  struct SmallestFirst {
    using is_transparent = void;
    bool operator()(const Volume* a, const Volume* b) const {
      return a->traits.bytes != b->traits.bytes ? a->traits.bytes < b->traits.bytes : a->key < b->key;
    }
    bool operator()(const Volume* volume, std::int64_t bytes) const { return volume->traits.bytes < bytes; }
  };
  using Shelf = std::set<const Volume*, SmallestFirst>;

  bool provisions() const { return !class_.provisioner.empty() && class_.provisioner != kNoProvisioner; }
  template <class Visit>
  void for_each_shelf(const Volume& volume, Visit visit);

  const StorageClass& class_;
  bool checks_capacity_;
  bool has_had_volumes_ = false;
  ByNodeLabel<Shelf> free_;
  absl::flat_hash_map<std::string, Shelf> reserved_;  ///< By the claim that they name.
  ByNodeLabel<std::vector<const StorageCapacity*>> capacities_;
};

}  // namespace stowage
