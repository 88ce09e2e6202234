#pragma once

#include <optional>
#include <set>

#include "host/reference/state.h"
#include "model/refusal.h"

namespace stowage::reference {

class Filters {
 public:
  /// The PreFilter stage: one look at the whole cluster.
  explicit Filters(const Attempt& attempt);

  /// Why the plugin refuses the node. Empty if it does not.
  std::vector<Objection> objections(Plugin plugin, const NodeState& node) const;

 private:
  struct HardSpread {
    const SpreadConstraint* constraint = nullptr;
    std::map<std::string, std::int64_t> counts;
    std::int64_t floor = 0;
  };

  void count_spread(const SpreadConstraint& constraint);
  void note_resident(const Pod& resident, const NodeState& node);
  bool is_partner(const Pod& pod) const;

  std::optional<Refusal> refusal(Plugin plugin, const NodeState& node) const;
  std::vector<Objection> shortages(const NodeState& node) const;
  bool ports_clash(const NodeState& node) const;
  std::optional<Refusal> spread_refusal(const NodeState& node) const;
  std::optional<Refusal> affinity_refusal(const NodeState& node) const;

  const Attempt& attempt_;
  std::vector<HardSpread> spread_;
  std::set<Domain> with_partner_;
  std::set<Domain> avoided_;
  std::set<Domain> hostile_;
};

}  // namespace stowage::reference
