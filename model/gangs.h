#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/cluster.h"
#include "model/profile.h"
#include "model/topology.h"
#include "stowage/explanation.h"

namespace stowage {

/// How often a gang that does not fit is tried again with its members in another order.
inline constexpr std::size_t kMostReorderings = 5;

/// Where one pod set of a gang may go. A depth counts levels from the widest, and 0 stands for the whole topology.
struct PodSetTopology {
  TopologyRequest request;
  std::vector<std::string> levels;
  std::size_t required = 0;   ///< The depth at which its pods must share a domain.
  std::size_t preferred = 0;  ///< The depth at which to look first, which is at least `required`.
  std::string_view caveat;    ///< A warning, if the levels had to be guessed.
  std::string fault;          ///< If not empty, why its pods cannot be placed.

  TopologyLevel at(std::size_t depth) const { return {levels, depth}; }
  bool is_unconstrained() const { return preferred == 0; }
};

/// Pods of which at least `minimum` run, or none. docs/gangs.md has the rules.
struct Gang {
  std::string name;      ///< With its namespace.
  std::uint32_t id = 0;  ///< From 0, in the order that they were asked for.
  std::uint32_t minimum = 1;
  std::string topology_key;  ///< Empty unless it is held to one domain.
  bool is_defined = false;
  bool reserves = false;                 ///< Its group asks for a booking.
  bool is_whole = false;                 ///< It spares no member to preemption.
  std::vector<PodSetTopology> pod_sets;  ///< Those that its pending members ask for.

  /// At least one, for a gang that has yet to start.
  std::size_t members_missing(std::size_t alive) const { return alive < minimum ? minimum - alive : 1; }
  std::uint32_t spare_members(std::size_t alive) const { return alive > minimum && !is_whole ? alive - minimum : 0; }

  /// Whether it is placed by its pod sets. A topology key overrides them.
  bool is_nested() const { return !pod_sets.empty() && topology_key.empty(); }
  /// Null unless the gang is nested and the member is in one of `pod_sets`.
  const PodSetTopology* pod_set_of(const Pod& member) const;
  /// The level at which a member must share a domain with its gang or its pod set. It has no labels if there is none.
  TopologyLevel level_of(const Pod& member) const;
  /// Whether two members are of one sort: their specs and pod sets are the same.
  bool are_alike(const Pod& a, const Pod& b) const;
};

/// Like pods that wait for a node, and what other objects say of them.
struct PendingMembers {
  const Pod& pod;
  std::uint32_t count = 1;
  /// For a gang without a group object: the minimum that the pods' Job gives it, or 0.
  std::uint32_t minimum = 0;
  /// If not empty, the Topology whose levels they use, such as the `topologyName` of their flavor.
  std::string_view topology;
};

/// Makes one `Gang` for each group that pods name.
class Gangs {
 public:
  explicit Gangs(const Catalog& catalog) : catalog_(catalog) {}

  /// Pending pods may give their gang a topology key if it has none yet, a pod set, and without a group object its
  /// minimum. All of them are noted before `of` is called.
  void note_pending(const PendingMembers& members);

  /// Null for a pod that is terminating, has no group, or has one that asks nothing.
  const Gang* of(const Pod& pod);

 private:
  struct Entry {
    Gang gang;
    std::uint32_t stated_minimum = 0;
    std::uint32_t pending = 0;
  };

  Entry& named_by(const Pod& pod);

  const Catalog& catalog_;
  absl::node_hash_map<std::string, Entry> by_name_;
};

Explanation explain_undefined_gang(const Pod& member);
Explanation explain_unknown_topology(const Gang& gang, const TopologyLevel& level);
Explanation explain_small_gang(const Gang& gang, std::size_t members);

/// How a gang's trial ended.
struct GangShortfall {
  std::size_t running = 0;
  std::size_t fitted = 0;
  TopologyLevel level;
  std::optional<std::string> domain;  ///< Of `level`.
  /// If not 0, no other domain of `level` has room for so many members either.
  std::size_t unplaceable = 0;
  std::string next_member;
  Explanation obstacle;
};

Explanation explain_shortfall(const Gang& gang, GangShortfall shortfall);

}  // namespace stowage
