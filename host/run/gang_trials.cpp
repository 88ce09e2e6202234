#include "host/run/gang_trials.h"

#include <algorithm>

namespace stowage::host {
namespace {

/// The last order, with the member and its like moved to the front, or else to the back. Nothing if both have been
/// tried.
std::optional<std::vector<PodRange>> next_order(const std::vector<std::vector<PodRange>>& tried,
                                                const QueueEntry& member) {
  for (const bool to_front : {true, false}) {
    std::vector<PodRange> order = tried.back();
    std::ranges::stable_partition(order, [&](const PodRange& range) {
      return member.gang->are_alike(*range.entry->pod, *member.pod) == to_front;
    });
    const auto is_the_same = [&](const std::vector<PodRange>& other) {
      return std::ranges::equal(order, other, {}, &PodRange::first, &PodRange::first);
    };
    if (std::ranges::none_of(tried, is_the_same)) return order;
  }
  return std::nullopt;
}

}  // namespace

GangTrials::GangTrials(RunState& state, WindowScheduler& scheduler, Window& window)
    : state_(state), rooms_(state, scheduler.preemptor()), placer_(state, scheduler, window) {
  for (const PodRange& range : state.cluster().ranges()) {
    if (range.entry->gang != nullptr) records_[range.entry->gang].members.push_back(range);
  }
}

bool GangTrials::try_to_start(const QueueEntry& member) {
  const Gang& gang = *member.gang;
  Record& record = records_.at(&gang);
  const Account* account = state_.cluster().account_of(member);
  const bool has_forfeited = account != nullptr && state_.policy()->has_forfeited(*account);
  if (record.failed_in_version && (record.failed_in_version == state_.version() || has_forfeited)) return false;
  record.failed_in_version.reset();

  const std::vector<PodRange> waiting = Cursor(state_.plan(), record.members).rest();
  const std::size_t members = state_.gangs()[gang].alive + count_pods(waiting);
  std::optional<Explanation> reason;
  if (members < gang.minimum) {
    reason = explain_small_gang(gang, members);
  } else {
    reason = try_orders(gang, waiting);
  }
  if (!reason) return true;
  record.reason = *std::move(reason);
  record.failed_in_version = state_.version();
  return false;
}

std::optional<Explanation> GangTrials::try_orders(const Gang& gang, const std::vector<PodRange>& waiting) {
  GangFailure failure;
  if (try_in_order(gang, waiting, waiting, failure)) return std::nullopt;
  Explanation reason = failure.reason;
  for (std::vector<std::vector<PodRange>> tried{waiting};
       failure.member != nullptr && tried.size() <= kMostReorderings;) {
    std::optional<std::vector<PodRange>> order = next_order(tried, *failure.member);
    if (!order) break;
    if (try_in_order(gang, waiting, tried.emplace_back(*std::move(order)), failure)) return std::nullopt;
  }
  return reason;
}

bool GangTrials::try_in_order(const Gang& gang, std::span<const PodRange> waiting, std::span<const PodRange> order,
                              GangFailure& failure) {
  if (gang.is_nested()) {
    std::optional<GangFailure> found = pod_sets_.try_to_start(gang, order);
    if (!found) return true;
    failure = *std::move(found);
    return false;
  }
  const GangDomain settled = state_.gangs()[gang].domain();
  return settled.is_open() ? try_domains(gang, waiting, order, failure) : try_under({&gang, settled}, order, &failure);
}

bool GangTrials::try_domains(const Gang& gang, std::span<const PodRange> waiting, std::span<const PodRange> order,
                             GangFailure& failure) {
  const LabelColumn& key = *state_.gangs()[gang].by_key.key;
  const auto try_in = [&](ValueId domain, bool may_preempt, GangFailure* why_not) {
    return try_under({&gang, {&key, domain}, may_preempt}, order, why_not);
  };
  const PodRange& last = waiting.back();
  std::vector<DomainRoom> rooms = rooms_.by_domain(last, key);
  if (rooms.empty()) {
    failure = {explain_unknown_topology(gang, gang.level_of(*last.entry->pod))};
    return false;
  }
  const auto nominated = rooms_.nominated_node(waiting, key);
  if (nominated && try_in(key[nominated->first], true, &failure)) return true;

  const std::uint32_t alive = state_.gangs()[gang].alive;
  const GangRooms::Demand demand = rooms_.demand_of(waiting, gang.members_missing(alive));
  const bool is_bounded = demand.classes.size() == 1 && GangRooms::room_bounds(last);
  const Account* account = state_.cluster().account_of(*last.entry);
  const bool are_alike = is_bounded && alive == 0 && std::ranges::all_of(waiting, [&](const PodRange& range) {
                           return range.has_like_pods() && state_.cluster().account_of(*range.entry) == account;
                         });
  const Defeat defeat{state_.version(), gang.minimum};
  Defeat& known = defeats_[{last.class_id, account, &key}];
  const bool is_defeated = are_alike && known.version == defeat.version && known.members <= defeat.members;

  const auto takes_it = [&](const DomainRoom& room) {
    const bool may_hold = is_bounded ? std::cmp_greater_equal(room.members, demand.needed)
                                     : rooms_.may_hold(demand, key.nodes_in(room.domain));
    return may_hold && try_in(room.domain, false, nullptr);
  };
  std::ranges::sort(rooms, {},
                    [&](const DomainRoom& each) { return std::pair(each.members, key.texts()[each.domain]); });
  if (!is_defeated && std::ranges::any_of(rooms, takes_it)) return true;
  if (nominated && nominated->second) return false;

  rooms_.order_by_ease_of_eviction(rooms, key, last);
  if (try_in(rooms.front().domain, true, &failure)) return true;
  if (is_defeated) return false;
  for (const DomainRoom& room : std::span(rooms).subspan(1)) {
    if (rooms_.may_hold_by_evicting(demand, key.nodes_in(room.domain)) && try_in(room.domain, true, nullptr))
      return true;
  }
  if (are_alike) known = defeat;
  return false;
}

bool GangTrials::try_under(const GangConditions& conditions, std::span<const PodRange> order, GangFailure* failure) {
  const Gang& gang = *conditions.gang;
  const Journal::Mark before = state_.journal().mark();
  const std::size_t running = state_.gangs()[gang].alive;
  const std::optional<PodRange> next = placer_.place(conditions, order);
  if (!next) return true;
  if (failure != nullptr) {
    *failure = placer_.failure_at(*next, conditions.domain,
                                  {.running = running,
                                   .fitted = state_.gangs()[gang].alive - running,
                                   .level = gang.level_of(*next->entry->pod)});
  }
  state_.journal().roll_back(before);
  return false;
}

}  // namespace stowage::host
