#include "controlplane/kueue/flavors.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "model/policy_wording.h"

namespace stowage::kueue {
namespace {

using Mode = Assignment::Mode;

/// Empty if the queue covers all that the pod requests.
std::string_view uncovered_resource(const PodSpec& spec, const Member& queue) {
  std::string_view uncovered;
  spec.requests.held.for_each([&](std::string_view resource, std::int64_t) {
    const auto covers = [&](const std::vector<Offer>& group) {
      return std::ranges::count(group.front().quotas, resource, &Quota::resource) > 0;
    };
    if (uncovered.empty() && resource != kPods && std::ranges::none_of(queue.groups, covers)) uncovered = resource;
  });
  return uncovered;
}

/// Going by the flavor's own labels alone.
bool matches_affinity(const ResourceFlavor& flavor, const NodeAffinity& affinity) {
  const Labels& labels = flavor.node_labels;
  const auto agrees = [&](const Labels::Label& each) {
    return !labels.contains(each.first) || *labels.find(each.first) == each.second;
  };
  const auto allows = [&](const NodeSelectorTerm& term) {
    return std::ranges::all_of(
        term.labels, [&](const Requirement& each) { return !labels.contains(each.key) || each.matches(labels); });
  };
  return std::ranges::all_of(affinity.selector, agrees) &&
         (affinity.required.empty() || std::ranges::any_of(affinity.required, allows));
}

bool tolerates_flavor(const ResourceFlavor& flavor, const PodSpec& spec) {
  return std::ranges::all_of(flavor.taints, [&](const Taint& taint) {
    return tolerates_hard_taints(spec.tolerations, {&taint, 1}) ||
           tolerates_hard_taints(flavor.tolerations, {&taint, 1});
  });
}

bool has_only_topology_flavors(const Member& queue) {
  return std::ranges::all_of(queue.groups, [](const std::vector<Offer>& group) {
    return std::ranges::none_of(group, [](const Offer& each) { return each.flavor->topology.empty(); });
  });
}

/// What follows the flavor's name in a sentence, or nothing if the pod set may have it.
std::string why_unsuitable(const ResourceFlavor& flavor, const PodSet& set, const Unit& unit) {
  if (!tolerates_flavor(flavor, *set.pod->spec)) return "has a taint that the pods do not tolerate";
  if (!matches_affinity(flavor, set.pod->spec->node_affinity)) return "does not match the pods' node affinity/selector";
  const GroupRef* group = set.pod->group.get();
  if (group != nullptr && group->topology && group->topology->topology.empty()) {  // KAI's annotations name theirs.
    if (flavor.topology.empty()) return "has no topologyName, which the pods' topology annotation needs";
  } else if (!flavor.topology.empty() && !has_only_topology_flavors(*unit.queue)) {
    return "is only for pods with a topology annotation";
  }
  const Admissions::Setback* setback = unit.setback_on(&flavor);
  return setback != nullptr ? fmt::format("has no room on its nodes ({})", setback->reason) : "";
}

std::uint32_t pods_admitted_together(const PodSet& set, const Unit& unit) {
  return unit.is_divisible() ? 1 : set.count;
}

/// The pod set's, with those of earlier pod sets on the same quotas.
Charges charges_with(const Offer& offer, const PodSet& set, const Unit& unit, const Charges& earlier) {
  Charges charges;
  offer.charge(*set.pod->spec, pods_admitted_together(set, unit), charges);
  for (const auto& [quota, amount] : earlier) {
    if (charges.on(quota) > 0) charges.add(quota, amount);
  }
  return charges;
}

Assignment judge(Charges charges, const Unit& unit, const Preemptor& preemptor) {
  Assignment assignment{Mode::kFits, charges.borrowing_level(), std::move(charges)};
  for (const auto& [quota, amount] : assignment.charges) {
    if (amount <= quota->available()) continue;
    const Quota* source = quota->source_of(amount);
    const bool may_evict = amount <= quota->nominal || (source != nullptr && source->parent != nullptr) ||
                           unit.queue->queue->borrowing_threshold;
    if (!may_evict || amount > quota->most()) return {};
    assignment.mode = Mode::kBlocked;
  }
  if (assignment.mode == Mode::kFits) return assignment;
  if (std::optional<Eviction> eviction = preemptor.find(unit, assignment.charges)) {
    assignment.mode = Mode::kEvicts;
    assignment.borrowing_level = eviction->borrowing_level;
    assignment.victims = std::move(eviction->victims);
  }
  return assignment;
}

bool is_better_flavor(const Assignment& a, const Assignment& b, const ClusterQueue& queue) {
  const auto rank = [&](const Assignment& each) {
    const bool reclaims =
        std::ranges::none_of(each.victims, [&](const Unit* victim) { return victim->queue->queue == &queue; });
    return std::tuple(std::min(each.mode, Mode::kEvicts), queue.prefers_preemption ? -each.borrowing_level : 0,
                      each.mode, reclaims, -each.borrowing_level);
  };
  return rank(a) > rank(b);
}

bool ends_search(const Assignment& assignment, const ClusterQueue& queue) {
  return assignment.admits() && (assignment.mode == Mode::kFits || queue.stops_at_preemption) &&
         (assignment.borrowing_level == 0 || queue.stops_at_borrowing);
}

/// The offer is null if none fits.
std::pair<const Offer*, Assignment> choose_flavor(const std::vector<Offer>& group, const PodSet& set, const Unit& unit,
                                                  const Charges& earlier, const Preemptor& preemptor) {
  const ClusterQueue& queue = *unit.queue->queue;
  std::pair<const Offer*, Assignment> best;
  for (const Offer& offer : group) {
    if (!why_unsuitable(*offer.flavor, set, unit).empty()) continue;
    Assignment assignment = judge(charges_with(offer, set, unit, earlier), unit, preemptor);
    if (ends_search(assignment, queue)) return {&offer, std::move(assignment)};
    if (is_better_flavor(assignment, best.second, queue)) best = {&offer, std::move(assignment)};
  }
  return best;
}

std::string describe_quota_amount(const Quota& quota, Amount amount) {
  return describe_amount(quota.resource, static_cast<double>(amount));
}

/// Says why no flavor of a resource group has room.
class Shortage {
 public:
  Shortage(const Unit& unit, const Preemptor& preemptor) : unit_(unit), preemptor_(preemptor) {}

  /// Returns the first flavor that has room after all, or null.
  const Offer* examine(const std::vector<Offer>& group, const PodSet& set, const Charges& earlier) {
    clauses_.clear();
    borrowers_.clear();
    for (const Offer& offer : group) {
      std::string why = why_unsuitable(*offer.flavor, set, unit_);
      if (why.empty()) why = why_short(charges_with(offer, set, unit_, earlier));
      if (why.empty()) return &offer;
      clauses_.push_back(fmt::format("flavor {} {}", offer.name, why));
    }
    return nullptr;
  }

  std::string describe() const { return fmt::format("{}.{}", fmt::join(clauses_, "; "), borrowers_); }

 private:
  std::string why_short(const Charges& charges) {
    for (const auto& [quota, amount] : charges) {
      if (amount <= quota->available()) continue;
      const std::string needed = describe_quota_amount(*quota, amount);
      if (amount > quota->most()) {
        return fmt::format("allows at most {} {}, and the workload needs {}",
                           describe_quota_amount(*quota, quota->most()), quota->resource, needed);
      }
      if (borrowers_.empty()) name_borrowers(*quota, amount);
      return fmt::format("has {} {} left, and the workload needs {}",
                         describe_quota_amount(*quota, std::max<Amount>(0, quota->available())), quota->resource,
                         needed);
    }
    return "";
  }

  void name_borrowers(const Quota& quota, Amount amount) {
    const Quota* source = quota.source_of(amount);
    if (source == nullptr) return;
    std::vector<Loan> loans;
    for (const Quota* leaf : quota.root->leaves) {
      if (leaf->used > leaf->nominal && leaf->owner->meeting_with(*quota.owner)->depth < source->owner->depth)
        loans.push_back({leaf->owner->name, static_cast<double>(leaf->used - leaf->nominal)});
    }
    if (loans.empty()) return;
    borrowers_ = describe_loans("ClusterQueue", quota.resource, std::move(loans),
                                preemptor_.victims_in_cohort(*unit_.queue->queue) != ClusterQueue::Victims::kNever);
  }

  const Unit& unit_;
  const Preemptor& preemptor_;
  std::vector<std::string> clauses_;
  std::string borrowers_;
};

std::string explain_quotas(const Unit& unit, const Preemptor& preemptor) {
  Shortage shortage(unit, preemptor);
  Charges earlier;
  for (const PodSet& set : unit.pod_sets) {
    const PodSpec& spec = *set.pod->spec;
    if (const std::string_view resource = uncovered_resource(spec, *unit.queue); !resource.empty())
      return fmt::format("it has no quota for {}.", resource);
    for (const std::vector<Offer>& group : unit.queue->groups) {
      if (!group.front().is_wanted_by(spec)) continue;
      const Offer* offer = shortage.examine(group, set, earlier);
      if (offer == nullptr) return shortage.describe();
      offer->charge(spec, pods_admitted_together(set, unit), earlier);
    }
  }
  return "the flavors that its pod sets would get have too little left.";
}

}  // namespace

Assignment assign_flavors(Unit& unit, const Preemptor& preemptor) {
  Charges charges;
  Assignment last{.mode = Mode::kFits};
  int choices = 0;
  for (PodSet& set : unit.pod_sets) {
    const PodSpec& spec = *set.pod->spec;
    if (!uncovered_resource(spec, *unit.queue).empty()) return {};
    set.offers.clear();
    for (const std::vector<Offer>& group : unit.queue->groups) {
      if (!group.front().is_wanted_by(spec)) continue;
      const Offer* offer = nullptr;
      std::tie(offer, last) = choose_flavor(group, set, unit, charges, preemptor);
      if (offer == nullptr) return {};
      set.offers.emplace_back(offer)->charge(spec, pods_admitted_together(set, unit), charges);
      ++choices;
    }
  }
  return choices > 1 ? judge(std::move(charges), unit, preemptor) : std::move(last);
}

std::string explain_wait(const Unit& unit, const Preemptor& preemptor) {
  std::string text =
      fmt::format("Waiting for admission to ClusterQueue {}: {}", unit.queue->name, explain_quotas(unit, preemptor));
  if (const Admissions::Setback* setback = unit.setback_on(nullptr))
    text += fmt::format(" Nothing is evicted for it, since its pods would not fit ({}).", setback->reason);
  return text;
}

}  // namespace stowage::kueue
