#pragma once

#include <functional>
#include <string>

#include <absl/container/node_hash_map.h>

#include "host/session/cohorts.h"
#include "model/plan.h"

namespace stowage::host {

/// A node's name. Pods may be bound to it before the node is known, and after it has gone.
struct Site {
  const std::string* name = nullptr;
  std::optional<NodeIndex> node;
  absl::InlinedVector<SessionPod*, 2> pods;  ///< In order of arrival.
};

struct SessionPod {
  BoundPod as_bound_pod() const { return {&cohort->pod, *site->node, name, started, position, gpu_shares.get()}; }

  std::string_view name;  ///< Without its namespace.
  Cohort* cohort = nullptr;
  Site* site = nullptr;
  std::uint32_t place_in_cohort = 0;
  bool is_assumed = false;  ///< Placed here, and not yet confirmed.
  // Only a drain of a stream file reads these, so they split no cohort.
  bool is_unready = false;
  bool is_starting = false;
  bool has_empty_dir = false;
  std::uint64_t position = 0;
  std::uint64_t uid = 0;
  std::optional<std::int64_t> created;
  std::int64_t started = kNotStarted;
  std::shared_ptr<const GpuShares> gpu_shares;         ///< May be null.
  std::shared_ptr<const Prerequisites> prerequisites;  ///< Of an assumed pod. May be null.
  std::unique_ptr<Pod> if_released;                    ///< What an assumed pod was before, if it was stored.
};

/// The pods that are on nodes, by qualified name, by node and by what can make them concern a queue.
class SessionPods final : public BoundPods {
 public:
  using ByName = absl::node_hash_map<std::string, SessionPod>;

  /// `on_change` is told of each node whose pods change.
  explicit SessionPods(std::function<void(NodeIndex)> on_change) : on_change_(std::move(on_change)) {}

  std::optional<NodeIndex> find_node(const std::string& name) const;
  void node_added(const std::string& name);
  /// The last node takes its index.
  void node_removed(NodeIndex node);

  Site& site_of(NodeIndex node) { return *sites_by_node_[node]; }
  /// Each of these must be passed to `put` before any other change.
  Site& site_named(const std::string& name);
  Cohort& cohort_of(const Pod& pod) { return cohorts_.of(pod); }

  void make_room_for(std::size_t more_pods) { pods_.reserve(pods_.size() + more_pods); }

  /// Adds or changes a pod. It gets `position` unless it was on this node already.
  SessionPod& put(std::string name, Cohort& cohort, Site& site, std::uint64_t position);
  void erase(const std::string& name);

  const ByName& by_name() const { return pods_; }
  SessionPod* find(const std::string& name);
  std::size_t count_without_node() const { return without_node_; }

  void for_each_on(NodeIndex node, Visitor visit) const override;
  std::span<const BoundPod> of_concern(absl::FunctionRef<Concerns()> concerns) override;
  bool any_uses_stand_ins() const override { return cohorts_.any_uses_stand_ins(); }
  std::int32_t lowest_priority(const Priorities& priorities) const override {
    return cohorts_.lowest_priority(priorities);
  }

 private:
  void leave_cohort(const SessionPod& pod);
  void leave_site(const SessionPod& pod);
  void drop_if_unused(const Site& site);

  std::function<void(NodeIndex)> on_change_;
  ByName pods_;
  Cohorts cohorts_;
  absl::node_hash_map<std::string, Site> sites_;
  std::vector<Site*> sites_by_node_;
  std::size_t without_node_ = 0;
  std::vector<BoundPod> concerned_;
};

}  // namespace stowage::host
