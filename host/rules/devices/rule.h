// DynamicResources.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "controlplane/resource_claims.h"
#include "host/rules/devices/demand.h"
#include "host/rules/rule.h"

namespace stowage::host {

/// Pods with a claim each share a class, so all of this goes by the pod. Claims that are allocated confine a pod, and
/// the others close nodes to it. It keeps nothing unless the queue asks for devices.
class Devices : public Rule {
 public:
  static constexpr std::array kFilters = {Plugin::kDynamicResources};
  static constexpr Tier kTier = Tier::kOnlyForSomePods;

  /// The nodes on which some allocated claims are all available.
  struct Confinement {
    const std::vector<NodeReach>* reaches = nullptr;
    KeyColumns keys;
    std::vector<NodeId> nodes;
  };

  struct Needs {
    const PodDevices* devices = nullptr;
    bool is_rejected = false;
    // Equal ones have one address.
    const DeviceDemand* demand = nullptr;      ///< Null if there is nothing to allocate.
    const Confinement* confined_to = nullptr;  ///< Null for all nodes.

    bool any() const { return devices != nullptr; }
    bool refuses_every_node() const { return is_rejected; }
    static bool may_clash_with_nominees() { return false; }
    void add_keys(KeyColumns& keys) const {
      if (confined_to != nullptr) keys.insert(keys.end(), confined_to->keys.begin(), confined_to->keys.end());
    }
    bool admits(const NodeTable& nodes, NodeId node) const;
    void narrow(NodeTable&, std::span<const NodeId>& candidates) const {
      if (confined_to != nullptr && confined_to->nodes.size() < candidates.size()) candidates = confined_to->nodes;
    }
    std::tuple<const Confinement*> confinement() const { return {confined_to}; }
    bool closes_nodes() const { return demand != nullptr; }
    std::tuple<const DeviceDemand*> signature() const { return {demand}; }
  };

  class Watch {
   public:
    bool collect(const Devices& rule, const Needs& needs, std::vector<NodeId>& nodes);

   private:
    std::optional<std::size_t> log_read_;
  };

  /// No eviction frees a device, so the pods that a trial moves do not matter.
  struct Trial : Rule::Trial {
    static bool passes(const Attempt<Devices>& attempt) {
      return !attempt.needs.any() || !attempt.rule.refusal_on(attempt.node, attempt.needs);
    }
    static NodeVerdict judge(const Attempt<Devices>& attempt, Plugin);
  };

  explicit Devices(const RuleContext& context) : nodes_(context.packed.table()) {}

  static bool varies_by_pod(const QueueEntry& entry) { return entry.has_devices; }
  void begin_run(const Backlog& backlog);
  void find_needs(const QueueEntry& entry, PodIndex /*pod*/, Needs& needs) {
    if (entry.has_devices && run_) needs = needs_of(entry);
  }
  static bool closes(const Needs& needs, const Pipeline&, NodeId node) {
    return needs.demand != nullptr && !needs.demand->answer_on(node).is_found;
  }
  std::optional<std::string> rejection(Plugin, const QueueEntry& entry, PodIndex) const;

  void before_bind(const PodStep& step, Journal& journal) {
    if (step.pod.entry->has_devices && run_) reserve(step, journal);
  }
  void after_withdrawal(const PodStep& step, Journal& journal);
  void deallocate(const ResourceClaim& claim, Journal& journal);
  void add_prerequisites(const Plan& plan, std::map<PodIndex, Prerequisites>& by_pod) const {
    if (run_) run_->claims.add_prerequisites(plan, by_pod);
  }

  /// For one of the demand's failing nodes.
  std::string describe_error(const Needs& needs, PodIndex pod, NodeId node) const;
  static void add_caveats(const QueueEntry& entry, const Backlog& backlog, const Plan& plan, Warnings& warnings);

 private:
  using Specs = absl::InlinedVector<const DeviceClaimSpec*, 2>;
  /// The unallocated claims, any claim for extended resources, and whether that is the only one.
  using DemandKey = std::tuple<Specs, const DeviceClaimSpec*, bool>;

  struct RunData {
    explicit RunData(const Backlog& backlog);

    ResourceClaims claims;
    DeviceKinds kinds;
    std::optional<DeviceInventory> inventory;
    absl::flat_hash_map<const DeviceClaimSpec*, const DeviceClaimSpec*> first_equals;
    absl::node_hash_map<DemandKey, DeviceDemand> demands;
    std::map<std::vector<NodeReach>, Confinement> confinements;
  };

  Needs needs_of(const QueueEntry& entry);
  const Confinement& confinement_to(std::vector<NodeReach> reaches);
  std::optional<Refusal> refusal_on(NodeId node, const Needs& needs) const;
  void reserve(const PodStep& step, Journal& journal);
  /// Of the changes that are about to be made to the claims.
  void record_undoing(Journal& journal);

  NodeTable& nodes_;
  std::unique_ptr<RunData> run_;
};

}  // namespace stowage::host
