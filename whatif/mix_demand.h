// The pending pods as the search for a mix sees them.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "model/backlog.h"
#include "whatif/mix_devices.h"

namespace stowage::whatif {

/// Only what a pod is sure to need. The other rules are left to the runs that confirm a mix.
class Demand {
 public:
  using Amounts = std::vector<double>;  ///< By dimension.
  /// The dimension of the thousandths of GPUs, if some pod asks for a share in an annotation.
  static constexpr std::string_view kGpuShares = "(shares of GPUs)";

  /// The rules that look at a node alone, as far as the pod's profile applies them.
  struct NodeRules {
    struct Reach {
      std::vector<NodeSelectorTerm> affinity;
      Labels zones;

      auto operator<=>(const Reach&) const = default;
    };

    bool admit(const Node& node) const;
    auto operator<=>(const NodeRules&) const = default;

    NodeAffinity affinity;
    NodeAffinity added_affinity;
    std::vector<Toleration> tolerations;
    bool ignores_taints = false;
    bool ignores_cordons = false;
    std::vector<Reach> volumes;  ///< The bound ones.
    std::optional<GpuRequest> gpus;
  };

  /// Pods that ask the same of a node.
  struct Kind {
    std::uint32_t rules = 0;
    Amounts size;
    bool is_exclusive = false;    ///< No two share a host.
    bool is_topological = false;  ///< A hard rule reads one of `topology_keys`.
    double count = 0;

    /// How many of them fit, however many there are.
    double most_in(const Amounts& room) const;
  };

  /// Pods of one queue entry.
  struct Range {
    PodIndex first{};
    std::uint32_t count = 0;
    std::uint32_t kind = 0;
  };

  /// Pods that are held back, or pinned to a node, are of no kind. The backlog must outlive it.
  explicit Demand(const Backlog& backlog);

  /// For any run of the same pods. Its queue may differ, since what Kueue admits depends on the nodes.
  std::vector<Range> ranges_in(const Backlog& backlog) const;
  /// What the node has left beside these pods. `devices` are the slices and claims that a new node comes with.
  Amounts room_on(const Node& node, std::span<const BoundPod> pods, std::span<const Record> devices = {}) const;

  DeviceSorts device_sorts;
  std::vector<std::string> dimensions;  ///< The last ones have no names, and are the sorts of devices.
  std::vector<NodeRules> rules;
  std::vector<Kind> kinds;
  std::vector<Range> ranges;
  std::set<std::string> topology_keys;  ///< The labels that the other hard rules read, but for the hostname.

  /// Pods with the same one, unless it is empty, exclude each other from a host.
  using Exclusion = std::tuple<std::vector<HostPort>, std::string, std::optional<LabelSelector>>;

 private:
  /// The last member says whether the pod has topology keys of its own.
  using Key = std::tuple<NodeRules, Amounts, Exclusion, bool>;

  Amounts least_size_of(const QueueEntry& entry, const Cluster& cluster) const;

  std::map<Key, std::uint32_t> kinds_by_key_;
  absl::flat_hash_map<const Pod*, std::uint32_t> kinds_by_pod_;  ///< For those without volumes.
};

}  // namespace stowage::whatif
