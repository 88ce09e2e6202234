#include "reference/gang_topology.h"

#include <algorithm>

namespace stowage::reference {
namespace {

using Members = std::vector<PodIndex>;

std::vector<Members> split_members(const Members& members, const Backlog& backlog,
                                   const std::function<bool(const Gang&, const Pod&, const Pod&)>& belong_together) {
  std::vector<Members> groups;
  for (const PodIndex pod : members) {
    const QueueEntry& entry = backlog.entry_of(pod);
    const auto group = std::ranges::find_if(groups, [&](const Members& each) {
      return belong_together(*entry.gang, *backlog.entry_of(each.front()).pod, *entry.pod);
    });
    (group != groups.end() ? *group : groups.emplace_back()).push_back(pod);
  }
  return groups;
}

/// How many of so many pods go to each domain: Kueue's BestFit, or else its LeastFreeCapacity.
DomainRooms share_out(DomainRooms rooms, std::int64_t pods, bool fills_gaps) {
  DomainRooms shares;
  std::erase_if(rooms, [](const auto& each) { return each.second == 0; });
  while (pods > 0 && !rooms.empty()) {
    const std::vector<std::string> names = tightest_first(rooms);
    const auto fitting = std::ranges::find_if(names, [&](const std::string& name) { return rooms.at(name) >= pods; });
    const auto largest = std::ranges::max_element(rooms, {}, [](const auto& each) { return each.second; });
    const bool takes_the_rest = fitting != names.end() && (!fills_gaps || shares.empty());
    const std::string name = takes_the_rest ? *fitting : fills_gaps ? names.front() : largest->first;
    pods -= shares[name] = std::min(pods, rooms.at(name));
    rooms.erase(name);
  }
  return shares;
}

/// The pending members of one pod set.
class PodSetTrial {
 public:
  PodSetTrial(const Gang& gang, const Members& members, std::size_t running, Attempts& attempts)
      : gang_(gang), members_(members), running_(running), attempts_(attempts) {}

  std::optional<GangFailure> place(bool may_preempt) {
    if (pod_set_ == nullptr) return try_in(std::nullopt, may_preempt);
    for (std::size_t depth = pod_set_->preferred + 1; depth-- > pod_set_->required;) {
      for (const HeldDomain& domain : domains_with_room(pod_set_->at(depth))) {
        std::optional<GangFailure> failure = try_in(domain, false);
        if (!failure || failure->is_final) return failure;
      }
    }
    return may_preempt ? try_with_preemption(pod_set_->at(pod_set_->required)) : GangFailure();
  }

 private:
  PodIndex typical_member() const {
    return std::ranges::max_element(sorts_, {}, [](const Members& each) { return each.size(); })->back();
  }

  std::vector<HeldDomain> domains_with_room(const TopologyLevel& level) const {
    const HeldDomain settled = fullest_domain(gang_, pod_set_, level, state_);
    std::vector<HeldDomain> domains;
    for (const std::string& name : tightest_first(rooms_by_domain(typical_member(), level, state_))) {
      if (settled.name.value_or(name) == name) domains.push_back({level, name});
    }
    for (const Members& sort : sorts_) {
      const DomainRooms rooms = rooms_by_domain(sort.back(), level, state_);
      std::erase_if(domains, [&](const HeldDomain& each) { return rooms.at(*each.name) < std::ssize(sort); });
    }
    return domains;
  }

  std::optional<GangFailure> try_with_preemption(const TopologyLevel& level) {
    if (const HeldDomain settled = fullest_domain(gang_, pod_set_, level, state_); settled.name)
      return try_in(settled, true);
    const DomainRooms rooms = rooms_by_domain(typical_member(), level, state_);
    if (rooms.empty()) return GangFailure{explain_unknown_topology(gang_, level)};
    if (const auto nominated = nominated_domain(members_, level, attempts_)) {
      std::optional<GangFailure> failure = try_in(nominated->first, true);
      if (!failure || nominated->second) return failure;
    }
    const std::vector<std::string> names = by_ease_of_eviction(rooms, level, typical_member(), attempts_);
    std::optional<GangFailure> in_first = try_in(HeldDomain{level, names.front()}, true, members_.size());
    if (!in_first || in_first->is_final) return in_first;
    for (const std::string& name : std::span(names).subspan(1)) {
      const HeldDomain domain{level, name};
      if (has_pod_to_evict(domain) && !try_in(domain, true)) return std::nullopt;
    }
    return in_first;
  }

  bool has_pod_to_evict(const HeldDomain& domain) const {
    const auto is_below_a_member = [&](const PodOnNode* other) {
      return std::ranges::any_of(members_, [&](PodIndex pod) {
        const QueueEntry& member = state_.backlog.entry_of(pod);
        return member.may_reclaim ||
               (state_.backlog.preempts() && member.may_preempt && other->priority < member.priority);
      });
    };
    return std::ranges::any_of(state_.nodes, [&](const NodeState& node) {
      return domain.has(node) && std::ranges::any_of(node.bound_pods, is_below_a_member);
    });
  }

  std::optional<GangFailure> try_in(const Attempts::GangDomain& domain, bool may_preempt, std::size_t unplaceable = 0) {
    const Attempts::Checkpoint before = attempts_.checkpoint();
    if (domain) {
      for (const Members& sort : sorts_) pack(sort, *domain);
    }
    const auto next = place_members(members_, members_.size() - count_placed(), domain, may_preempt, attempts_);
    if (!next) return std::nullopt;
    const std::size_t fitted =
        domain && domain->level.depth > 0 ? count_placed() : state_.members_of(gang_).size() - running_;
    GangFailure failure =
        failure_at(*next, domain, {.running = running_, .fitted = fitted, .unplaceable = unplaceable}, attempts_);
    attempts_.roll_back(before);
    return failure;
  }

  /// Narrows the domain down level by level, and gives each member one try in its domain of the last level.
  void pack(const Members& sort, const HeldDomain& domain) {
    const std::size_t last = pod_set_->levels.size();
    const bool fills_gaps = pod_set_->is_unconstrained();
    TopologyLevel level = domain.level;
    DomainRooms shares{{*domain.name, std::ssize(sort)}};
    while (level.depth < last) {
      const TopologyLevel below = pod_set_->at(fills_gaps ? last : level.depth + 1);
      const auto is_chosen = [&](const NodeState& node) {
        return shares.contains(*level.domain_of(node.node->labels));
      };
      shares = share_out(rooms_by_domain(sort.back(), below, state_, is_chosen), std::ssize(sort), fills_gaps);
      level = below;
    }
    auto pod = sort.begin();
    for (const auto& [name, share] : shares) {
      for (std::int64_t i = 0; i < share; ++i) attempts_.try_to_place(*pod++, HeldDomain{level, name}, false);
    }
  }

  std::size_t count_placed() const {
    return std::ranges::count_if(members_, [&](PodIndex pod) { return attempts_.plan.is_placed(pod); });
  }

  const Gang& gang_;
  const Members& members_;
  std::size_t running_;
  Attempts& attempts_;
  const State& state_ = attempts_.state;
  const PodSetTopology* pod_set_ = gang_.pod_set_of(*state_.backlog.entry_of(members_.front()).pod);
  std::vector<Members> sorts_ = split_members(members_, state_.backlog, &Gang::are_alike);
};

std::optional<GangFailure> place_pod_sets(const Gang& gang, const Members& members, bool may_preempt,
                                          Attempts& attempts) {
  const Attempts::Checkpoint before = attempts.checkpoint();
  const std::size_t running = attempts.state.members_of(gang).size();
  for (const Members& pod_set : split_by_pod_set(members, attempts.state.backlog)) {
    if (auto failure = PodSetTrial(gang, pod_set, running, attempts).place(may_preempt)) {
      attempts.roll_back(before);
      return failure;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::vector<PodIndex>> split_by_pod_set(const std::vector<PodIndex>& members, const Backlog& backlog) {
  return split_members(members, backlog, [](const Gang& gang, const Pod& a, const Pod& b) {
    return gang.pod_set_of(a) == gang.pod_set_of(b);
  });
}

std::optional<GangFailure> try_pod_sets(const Gang& gang, const std::vector<PodIndex>& order, Attempts& attempts) {
  Members fewest = order;
  fewest.resize(gang.members_missing(attempts.state.members_of(gang).size()));
  if (fewest != order && !place_pod_sets(gang, order, false, attempts)) return std::nullopt;
  return place_pod_sets(gang, fewest, true, attempts);
}

}  // namespace stowage::reference
