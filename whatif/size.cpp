#include "whatif/size.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "model/names.h"
#include "model/policy_outcome.h"
#include "whatif/boundary.h"

namespace stowage::whatif {
namespace {

/// What one run shows.
struct Assessment {
  std::vector<std::uint32_t> placed;  ///< By queue entry. This and `unplaced` leave out the added nodes' own pods.
  std::uint32_t unplaced = 0;
  std::map<const Workload*, std::uint32_t> unplaced_misfits;  ///< By DaemonSet.
  double entitlements = 0;       ///< Of the queues that wait, as far as they could matter. They may grow with the pool.
  bool has_spare_nodes = false;  ///< Enough of each shape are untouched for any pod or gang that is left.
};

Assessment assess(const host::Placement& placement, const GrowingCluster& cluster, std::span<const Replicas> misfits) {
  const Plan& plan = placement.plan;
  Assessment run;
  for (const Replicas& each : misfits) run.unplaced_misfits[each.workload] = 0;
  const std::uint32_t all_unplaced = plan.size() - plan.placed_count();
  std::vector<bool> is_touched(placement.backlog->nodes().size());
  std::size_t wanted = 1;
  for (const QueueEntry& entry : placement.backlog->queue()) {
    std::uint32_t placed = 0;
    const bool is_misfit = run.unplaced_misfits.contains(entry.workload);
    for (PodIndex pod = entry.first; (pod = plan.next_placed(pod, entry.end())) < entry.end(); ++pod, ++placed)
      if (!is_misfit) is_touched[plan.node(pod)] = true;
    (is_misfit ? run.unplaced_misfits[entry.workload] : run.unplaced) += entry.count - placed;
    if (is_misfit) continue;
    run.placed.push_back(placed);
    if (placed == entry.count) continue;
    if (entry.gang != nullptr) wanted = std::max<std::size_t>(wanted, std::min(entry.gang->minimum, all_unplaced));
    for (const SpreadConstraint& each : entry.spread())
      wanted = std::max<std::size_t>(wanted, std::min<std::uint32_t>(each.min_domains, 1000));
  }
  for (const PolicyReport::Queue& queue :
       plan.policy_outcome ? std::span(plan.policy_outcome->report.queues) : std::span<const PolicyReport::Queue>()) {
    for (const PolicyReport::Resource& each : queue.resources)
      run.entitlements +=
          queue.waiting > 0 && each.demand > 0 ? std::min(each.entitlement.value_or(0), 2 * each.demand + 1) : 0;
  }
  std::vector<std::size_t> spare(cluster.templates().size());
  for (std::size_t node = cluster.own_nodes(); node < is_touched.size(); ++node)
    spare[(node - cluster.own_nodes()) % spare.size()] += is_touched[node] ? 0 : 1;
  run.has_spare_nodes = std::ranges::min(spare) >= wanted;
  return run;
}

void warn_of_daemons_under_quotas(const Cluster& cluster, Warnings& warnings) {
  std::set<std::string> limited;
  cluster.catalog.for_each<ResourceQuota>([&](const ResourceQuota& each) { limited.emplace(namespace_in(each.key)); });
  for (const Workload& each : cluster.workloads) {
    if (each.kind == Workload::Kind::kDaemonSet && limited.contains(each.pod.ns))
      warnings.add("the pods of these DaemonSets on new nodes are not held to ResourceQuotas",
                   each.pod.qualified_name());
  }
}

class SizeSearch {
 public:
  explicit SizeSearch(GrowingCluster& cluster) : cluster_(cluster) {}

  SizeAnswer run(Warnings& warnings) && {
    for (const NodeTemplate& each : cluster_.templates()) answer_.shapes.push_back(each.shape.name);
    grow();
    shrink();
    answer_.nodes = enough_;
    conclude(warnings);
    return std::move(answer_);
  }

 private:
  struct Outcome {
    host::Placement placement;
    Warnings warnings;
  };

  const Assessment& try_with(std::int64_t added) {
    if (assessments_.contains(added)) return assessments_.at(added);
    std::erase_if(outcomes_, [&](const auto& each) { return each.first != enough_ && each.first != most_tried(); });
    cluster_.set_added_nodes(added);
    Outcome& outcome = outcomes_[added];
    const std::vector<Replicas> misfits = cluster_.misfits();
    outcome.placement = cluster_.place(misfits, outcome.warnings);
    answer_.placed_by_run[added] = outcome.placement.plan.placed_count();
    answer_.pods_by_run[added] = outcome.placement.plan.size();
    return assessments_[added] = assess(outcome.placement, cluster_, misfits);
  }

  std::int64_t most_tried() const { return assessments_.rbegin()->first; }

  /// Until more nodes do not help.
  void grow() {
    for (std::int64_t more = std::ssize(cluster_.templates()); try_with(enough_).unplaced > 0; more *= 8) {
      if (more >= 8 * kMostAddedNodes)
        throw InputError(fmt::format("the pods need more than the limit of {} nodes", enough_));
      const double entitlements = assessments_.at(most_tried()).entitlements;
      const Assessment& run = try_with(std::min(more, kMostAddedNodes));
      const bool has_gained = run.unplaced < assessments_.at(enough_).unplaced;
      if (has_gained) enough_ = std::min(more, kMostAddedNodes);
      if (!has_gained && run.has_spare_nodes && run.entitlements <= entitlements) break;
    }
  }

  /// Until one node fewer does worse.
  void shrink() {
    const Assessment& best = assessments_.at(enough_);
    const auto does_as_well = [&](std::int64_t added) {
      const Assessment& run = try_with(added);
      const auto is_no_worse = [&](const auto& each) { return each.second <= best.unplaced_misfits.at(each.first); };
      const bool does = std::ranges::equal(run.placed, best.placed, std::greater_equal()) &&
                        std::ranges::all_of(run.unplaced_misfits, is_no_worse);
      if (does) enough_ = added;
      return does;
    };
    std::int64_t too_few = enough_ == 0 ? -1 : std::prev(assessments_.find(enough_))->first;  // It placed fewer.
    // Each node tends to place as many as the last, so a few runs on that line save most of the halving.
    for (int guesses = 0; guesses < 8 && too_few > 0 && enough_ - too_few > 1; ++guesses) {
      const auto& [earlier, before] = *std::prev(assessments_.find(too_few));
      const double left = assessments_.at(too_few).unplaced;
      const double slope = std::max(1e-3, (before.unplaced - left) / static_cast<double>(too_few - earlier));
      const std::int64_t last_too_few = too_few + std::llround(std::ceil((left - best.unplaced) / slope)) - 1;
      const bool is_refuted = last_too_few >= enough_;
      const std::int64_t guess = is_refuted ? (too_few + enough_) / 2 : std::max(last_too_few, too_few + 1);
      if (!does_as_well(guess)) too_few = guess;
    }
    enough_ = find_boundary(enough_, too_few, does_as_well);
  }

  void conclude(Warnings& warnings) {
    cluster_.set_added_nodes(enough_);
    Outcome& outcome = outcomes_.at(enough_);
    warnings.add_all(outcome.warnings);
    if (enough_ > 0) warn_of_daemons_under_quotas(outcome.placement.backlog->cluster(), warnings);
    Plan& plan = outcome.placement.plan;
    // A run of the same pods with nodes to spare says what those that are left out lack.
    if (plan.placed_count() < plan.size() && enough_ != most_tried()) {
      Outcome& ample = outcomes_.at(most_tried());
      if (ample.placement.plan.size() != plan.size()) {
        const std::vector<Replicas> misfits = cluster_.misfits();
        cluster_.set_added_nodes(most_tried());
        ample.placement = cluster_.place(misfits, ample.warnings);
        cluster_.set_added_nodes(enough_);
      }
      plan.take_reasons_from(ample.placement.plan);
    }
    answer_.placement = std::move(outcome.placement);
  }

  GrowingCluster& cluster_;
  SizeAnswer answer_;
  std::map<std::int64_t, Assessment> assessments_;  ///< By the number of nodes added.
  std::map<std::int64_t, Outcome> outcomes_;        ///< Of the few that may yet be needed.
  std::int64_t enough_ = 0;
};

}  // namespace

SizeAnswer find_size(GrowingCluster& cluster, const host::PlaceOptions& options, Warnings& warnings) {
  cluster.begin(options, warnings);
  return SizeSearch(cluster).run(warnings);
}

}  // namespace stowage::whatif
