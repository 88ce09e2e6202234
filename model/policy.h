#pragma once

#include <memory>
#include <span>

#include <absl/container/flat_hash_map.h>

#include "model/catalog.h"
#include "model/errors.h"
#include "model/pod.h"

namespace stowage {

/// A sum of amounts, which 64 bits may not hold.
using Amount = __int128;

/// Seconds since 1970.
using Time = std::int64_t;
inline constexpr Time kNever = INT64_MAX;

/// A position in `Policy::queues()`.
using QueueId = std::uint32_t;
inline constexpr QueueId kRootQueue = 0;

/// By the queue that holds the quota, and then by resource.
using Grants = std::map<QueueId, std::map<std::string, Amount, std::less<>>>;

inline constexpr std::string_view kOutsidePolicyWarning =
    "these running pods name no known queue or have no valid deadline, and count as if they had none";

/// A catalog's policy objects, checked against each other. It points into the catalog.
class Policy {
 public:
  struct Branch : Queue {
    QueueId parent_id = kRootQueue;
    QueueId holder = kRootQueue;  ///< The nearest that has a share or a quota, from itself up.
    std::uint32_t depth = 0;
    std::vector<std::pair<QueueId, std::int32_t>> thresholds;  ///< Of its superiors.
    bool is_superior = false;
  };

  static bool is_in(const Catalog& catalog);
  /// Volcano's queues divide the resources that `nodes` have. Throws InputError.
  Policy(const Catalog& catalog, Warnings& warnings, std::span<const Node> nodes = {});

  const QueuePolicy& settings() const { return settings_; }
  /// The root, whose name is empty, and then depth first and by name.
  const std::vector<Branch>& queues() const { return queues_; }
  /// By name.
  const std::vector<const LimitSet*>& limit_sets() const { return limit_sets_; }
  bool has_quotas() const { return has_quotas_; }
  /// Whether the queues are Volcano's.
  bool is_volcano() const { return translated_ != nullptr; }
  /// Whether each is entitled to its first grant, which depends on the demand, as under Volcano's weights.
  bool entitles_by_demand() const { return entitles_by_demand_; }
  /// Volcano neither counts nor limits the pods that are in none of its queues.
  bool has_grant(QueueId queue) const { return has_quotas_ && (queue != kRootQueue || !is_volcano()); }

  /// The root for a pod that has a `fault_in`.
  QueueId queue_of(const Pod& pod) const;
  static std::string_view user_of(const Pod& pod);
  /// "FIELD: PROBLEM" if the pod cannot be judged.
  std::optional<std::string> fault_in(const Pod& pod) const;
  /// Throws that as an InputError about an object of this kind.
  void require_no_fault_in(const Pod& pod, std::string_view kind) const;
  /// Why Volcano would not try a pending pod at all, if it would not.
  std::optional<std::string> refusal_of(const Pod& pod) const;
  /// `kNever` if it has no estimate.
  Time run_seconds_of(const Pod& pod) const;

 private:
  using Children = absl::flat_hash_map<std::string_view, std::vector<const Queue*>>;

  void read_settings(const Catalog& catalog);
  void grow_tree(const Catalog& catalog);
  void add_children(QueueId parent, Children& children);
  void infer_units();
  void link_superiors(Warnings& warnings);
  void require_no_subordination_cycle() const;
  void read_limit_sets(const Catalog& catalog);
  void warn_of_idle_settings(Warnings& warnings) const;
  std::string_view queue_name_of(const Pod& pod) const;

  const Catalog* catalog_;
  std::shared_ptr<const Catalog> translated_;  ///< Null unless the queues are Volcano's.
  bool entitles_by_demand_ = false;
  QueuePolicy settings_;
  std::vector<Branch> queues_;
  absl::flat_hash_map<std::string_view, QueueId> ids_;
  std::vector<const LimitSet*> limit_sets_;
  bool has_quotas_ = false;
};

/// When a pod with this estimate ends. One that is overdue is taken to end in a second.
Time end_of_run(Time started, Time run_seconds, Time now);

}  // namespace stowage
