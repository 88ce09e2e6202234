#include "reference/gangs.h"

#include <algorithm>

#include "reference/gang_domains.h"
#include "reference/gang_topology.h"

namespace stowage::reference {
namespace {

TopologyLevel level_of_key(const Gang& gang) { return {{&gang.topology_key, 1}, 1}; }

std::optional<GangFailure> try_in(const Attempts::GangDomain& domain, bool may_preempt, const Gang& gang,
                                  const std::vector<PodIndex>& order, Attempts& attempts) {
  const Attempts::Checkpoint before = attempts.checkpoint();
  const std::size_t running = attempts.state.members_of(gang).size();
  const std::optional<PodIndex> next =
      place_members(order, gang.members_missing(running), domain, may_preempt, attempts);
  if (!next) return std::nullopt;
  GangFailure failure = failure_at(
      *next, domain, {.running = running, .fitted = attempts.state.members_of(gang).size() - running}, attempts);
  attempts.roll_back(before);
  return failure;
}

std::optional<GangFailure> try_domains(const Gang& gang, const std::vector<PodIndex>& waiting,
                                       const std::vector<PodIndex>& order, Attempts& attempts) {
  const TopologyLevel level = level_of_key(gang);
  const DomainRooms rooms = rooms_by_domain(waiting.back(), level, attempts.state);
  if (rooms.empty()) return GangFailure{explain_unknown_topology(gang, level)};

  std::optional<GangFailure> while_awaiting_victims;
  if (const auto nominated = nominated_domain(waiting, level, attempts)) {
    const std::optional<GangFailure> failure = try_in(nominated->first, true, gang, order, attempts);
    if (!failure) return std::nullopt;
    if (nominated->second) while_awaiting_victims = failure;
  }

  for (const std::string& name : tightest_first(rooms)) {
    if (!try_in(HeldDomain{level, name}, false, gang, order, attempts)) return std::nullopt;
  }
  if (while_awaiting_victims) return while_awaiting_victims;

  std::optional<GangFailure> in_first;
  for (const std::string& name : by_ease_of_eviction(rooms, level, waiting.back(), attempts)) {
    const std::optional<GangFailure> failure = try_in(HeldDomain{level, name}, true, gang, order, attempts);
    if (!failure) return std::nullopt;
    if (!in_first) in_first = failure;
  }
  return in_first;
}

std::optional<GangFailure> try_in_order(const Gang& gang, const std::vector<PodIndex>& waiting,
                                        const std::vector<PodIndex>& order, Attempts& attempts) {
  if (gang.is_nested()) return try_pod_sets(gang, order, attempts);
  const Attempts::GangDomain settled = settled_domain(attempts.state.backlog.entry_of(order.front()), attempts.state);
  if (!settled || settled->name) return try_in(settled, true, gang, order, attempts);
  return try_domains(gang, waiting, order, attempts);
}

/// The last order, with the member and its like moved to the front, or else to the back. Nothing if both have been
/// tried.
std::optional<std::vector<PodIndex>> reorder(const std::vector<std::vector<PodIndex>>& tried, PodIndex member,
                                             const Backlog& backlog) {
  const QueueEntry& failed = backlog.entry_of(member);
  for (const bool to_front : {true, false}) {
    std::vector<PodIndex> order = tried.back();
    std::ranges::stable_partition(order, [&](PodIndex pod) {
      return failed.gang->are_alike(*backlog.entry_of(pod).pod, *failed.pod) == to_front;
    });
    if (std::ranges::count(tried, order) == 0) return order;
  }
  return std::nullopt;
}

}  // namespace

Attempts::GangDomain settled_domain(const QueueEntry& member, const State& state) {
  const TopologyLevel level = member.gang != nullptr ? member.gang->level_of(*member.pod) : TopologyLevel();
  if (level.labels.empty()) return std::nullopt;
  return fullest_domain(*member.gang, member.gang->pod_set_of(*member.pod), level, state);
}

Attempts::GangDomain domain_for(const QueueEntry& member, const State& state) {
  Attempts::GangDomain domain = settled_domain(member, state);
  if (domain && !domain->name && member.gang->is_nested()) domain = HeldDomain{{domain->level.labels, 0}, ""};
  return domain;
}

bool has_started(const Gang& gang, const State& state) {
  return state.members_of(gang).size() >= gang.minimum &&
         (gang.topology_key.empty() || fullest_domain(gang, nullptr, level_of_key(gang), state).name);
}

std::vector<PodIndex> waiting_members(const Gang& gang, const Attempts& attempts) {
  std::vector<PodIndex> waiting;
  for (const QueueEntry& entry : attempts.state.backlog.queue()) {
    if (entry.gang != &gang || entry.held_back != nullptr) continue;
    for (PodIndex pod = entry.first; pod < entry.end(); ++pod) {
      if (!attempts.plan.is_placed(pod)) waiting.push_back(pod);
    }
  }
  return waiting;
}

std::optional<Explanation> try_gang(const Gang& gang, Attempts& attempts) {
  const std::vector<PodIndex> waiting = waiting_members(gang, attempts);
  const std::size_t members = attempts.state.members_of(gang).size() + waiting.size();
  if (members < gang.minimum) return explain_small_gang(gang, members);

  std::vector<std::vector<PodIndex>> tried{waiting};
  const std::optional<GangFailure> first = try_in_order(gang, waiting, waiting, attempts);
  for (std::optional<GangFailure> last = first; last; last = try_in_order(gang, waiting, tried.back(), attempts)) {
    const auto order = last->member ? reorder(tried, *last->member, attempts.state.backlog) : std::nullopt;
    if (!order || tried.size() > kMostReorderings) return first->reason;
    tried.push_back(*order);
  }
  return std::nullopt;
}

}  // namespace stowage::reference
