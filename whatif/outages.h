#pragma once

#include <span>
#include <string>
#include <vector>

#include "whatif/survive.h"

namespace stowage::whatif {

/// One outage, which lasts as long as this object.
class Outage {
 public:
  /// The input's pending pods share the queue with the replacements, unless they have been settled.
  Outage(Rehearsal& cluster, std::span<const std::string> nodes, Warnings& warnings);
  ~Outage() { cluster_.roll_back(mark_); }
  Outage(const Outage&) = delete;
  Outage& operator=(const Outage&) = delete;

  const Replacements& replacements() const { return replacements_; }
  /// Those that have nowhere to go, and are not excused.
  std::size_t harmed() const;
  /// The replacements and the pending pods together.
  std::uint64_t placed() const;
  /// The running pods of a workload until the replacements start, if it has lost any.
  const absl::flat_hash_map<Availability::WorkloadId, std::int64_t>& running_meanwhile() const { return meanwhile_; }

  static bool is_harmed(const Replacement& each) { return !each.is_placed() && !each.is_excused; }

 private:
  Rehearsal& cluster_;
  Rehearsal::Mark mark_;
  Replacements replacements_;
  absl::flat_hash_map<Availability::WorkloadId, std::int64_t> meanwhile_;
  std::uint64_t pending_placed_ = 0;
};

/// Adds copies of the templates in turn, and takes them away again. Those of a template that lacks the label are dealt
/// over the domains. `failing` has the positions of the domains whose loss is not survived as things are.
Remedy find_remedy(Rehearsal& cluster, const std::string& label, std::span<const NodeGroup> domains,
                   std::vector<std::size_t> failing, const Cluster& templates, Warnings& warnings);

}  // namespace stowage::whatif
