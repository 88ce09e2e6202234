// How many pods of a sort the nodes have the resources for. That is all that a booking covers, and a job that lacks it
// need not be tried.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include "host/session/running_cluster.h"

namespace stowage::simulate {

/// An amount of each resource of a `Needs`.
using Load = absl::InlinedVector<std::int64_t, 5>;

struct Need {
  static constexpr std::int32_t kUnsuited = -1;
  static constexpr std::int64_t kMostCopies = 1 << 30;

  /// The values of a topology key, in order of name. Without a key there is one.
  struct Domains {
    std::vector<std::int32_t> by_node;  ///< Or `kUnsuited`.
    std::size_t count = 1;
  };

  std::uint32_t id = 0;
  Load amounts;
  const Domains* domains = nullptr;

  std::int64_t copies_in(const std::int64_t* free) const {
    for (std::size_t i = 0; i < amounts.size(); ++i) {
      if (amounts[i] > 0 && free[i] < amounts[i]) return 0;
    }
    std::int64_t copies = kMostCopies;
    for (std::size_t i = 0; i < amounts.size(); ++i) {
      if (amounts[i] > 0 && free[i] < __int128{copies} * amounts[i]) copies = free[i] / amounts[i];
    }
    return copies;
  }
};

/// At least `minimum` of some pods, in one domain.
struct Ask {
  struct Part {
    const Need* need = nullptr;
    std::int64_t count = 0;
  };

  absl::InlinedVector<Part, 1> parts;
  std::int64_t minimum = 1;

  std::size_t domain_count() const { return parts.front().need->domains->count; }
};

/// The resources that the sorts need, and each sort's part in them.
class Needs {
 public:
  /// The arguments must outlive it. Throws InputError if a node's amounts are too large to add up.
  Needs(host::RunningCluster& cluster, std::span<const host::PodSort> sorts);

  const std::vector<std::string>& resources() const { return resources_; }
  const Load& offered_by(NodeIndex node) const { return offers_[node]; }
  std::size_t node_count() const { return offers_.size(); }
  const Load& held_by(host::SortId sort) const { return held_[sort]; }
  Resources as_resources(const Load& load) const;

  /// The sort must have a class. `topology_key` may be empty.
  const Need& of(host::SortId sort, const std::string& topology_key);

 private:
  Load load_of(const Resources& amounts) const;
  const Need::Domains& domains_for(host::SortId sort, const std::string& topology_key);

  host::RunningCluster& cluster_;
  std::vector<std::string> resources_;
  std::vector<Load> offers_;
  std::vector<Load> held_;
  std::vector<const Need*> without_topology_;  ///< By sort.
  absl::node_hash_map<std::pair<const void*, std::string>, Need::Domains> domains_;
  absl::node_hash_map<std::pair<Load, const Need::Domains*>, Need> needs_;
};

/// The nodes' free amounts. The copies of a need are added up once, and then follow the changes when next asked for.
class Room {
 public:
  /// It starts with all nodes empty. `needs` must outlive it.
  explicit Room(const Needs& needs);

  const std::int64_t* free_on(NodeIndex node) const { return &free_[node * width_]; }
  void take(NodeIndex node, const Load& load, std::int64_t times);

  /// By domain.
  std::span<const std::int64_t> copies_of(const Need& need);
  bool suffices_for(const Ask& ask);

 private:
  struct Tally {
    std::vector<std::int64_t> by_domain;
    std::uint64_t changes_read = 0;
    bool is_known = false;
  };

  std::size_t width_;
  std::size_t nodes_;
  std::vector<std::int64_t> free_;
  std::vector<NodeIndex> changed_;
  std::vector<std::int64_t> changes_;  ///< For each of those, the free amounts before and after.
  std::uint64_t changes_forgotten_ = 0;
  std::vector<Tally> tallies_;  ///< By need.
};

}  // namespace stowage::simulate
