#include "controlplane/kueue/preemption.h"

#include <algorithm>

namespace stowage::kueue {

using Victims = ClusterQueue::Victims;

/// For one unit and one choice of flavors.
class Preemptor::Search {
 public:
  Search(const Preemptor& preemptor, const Unit& unit, const Charges& charges)
      : preemptor_(preemptor), unit_(unit), charges_(charges) {
    for (const auto& [quota, amount] : charges) {
      if (amount > quota->available()) lacking_.push_back(quota);
    }
    list_borrowers();
    const Victims allowed = preemptor.backlog_.preempts() ? queue_.in_queue : Victims::kNever;
    if (allowed != Victims::kNever) add_source(*unit.queue, Tier::kOwn, nullptr, allowed);
  }

  /// A unit that ends within its nominal quota has more to choose from than one that borrows.
  std::optional<Eviction> run() {
    const auto has = [&](Tier tier) { return std::ranges::count(sources_, tier, &Source::tier) > 0; };
    const bool is_under_nominal =
        std::ranges::all_of(lacking_, [](const Quota* each) { return each->used < each->nominal; });
    const bool only_reclaims = !queue_.borrowing_threshold;
    if (sources_.empty()) return std::nullopt;
    if ((!has(Tier::kEntitled) && !has(Tier::kOutranked)) || (only_reclaims && !is_under_nominal)) return attempt(true);
    const bool borrows_first = !only_reclaims || has(Tier::kEntitled);
    std::optional<Eviction> eviction = attempt(borrows_first);
    return eviction ? std::move(eviction) : attempt(!borrows_first);
  }

 private:
  /// In the order that they are drawn on. The first are outside a subtree whose own quota has room for the unit.
  enum class Tier { kEntitled, kOutranked, kOwn };

  /// The units of one ClusterQueue that may be evicted.
  struct Source {
    Tier tier{};
    const Member* meeting = nullptr;  ///< The cohort that it shares with the unit's queue.
    Admitted::const_iterator next, end;
    std::int64_t highest_priority = 0;
    absl::InlinedVector<const Quota*, 2> quotas;  ///< Its counterparts of those that are lacking.

    bool is_spent() const { return next == end || next->first.first > highest_priority; }
  };

  Source* add_source(const Member& member, Tier tier, const Member* meeting, Victims allowed) {
    const Admitted& admitted = preemptor_.admitted_[member.index];
    const std::int64_t highest = allowed == Victims::kAny
                                     ? INT32_MAX
                                     : std::int64_t{unit_.priority} - (allowed == Victims::kLowerPriority ? 1 : 0);
    Source source{tier, meeting, admitted.begin(), admitted.end(), highest};
    return source.is_spent() ? nullptr : &sources_.emplace_back(std::move(source));
  }

  void list_borrowers() {
    const Victims allowed = preemptor_.victims_in_cohort(queue_);
    if (allowed == Victims::kNever) return;
    int entitled_depth = INT32_MAX;  // That of the lowest subtree that has room for all of the charges.
    for (const auto& [quota, amount] : charges_) {
      const Quota* source = quota->source_of(amount);
      entitled_depth = std::min(entitled_depth, source != nullptr ? source->owner->depth : 0);
    }
    for (const Quota* lacking : lacking_) {
      for (const Quota* leaf : lacking->root->leaves) {
        const Member& member = *leaf->owner;
        if (leaf == lacking || leaf->used <= leaf->nominal || !member.why_inactive.empty()) continue;
        const auto known =
            std::ranges::find_if(sources_, [&](const Source& each) { return each.quotas.front()->owner == &member; });
        const Member* meeting = member.meeting_with(*unit_.queue);
        const Tier tier = meeting->depth < entitled_depth ? Tier::kEntitled : Tier::kOutranked;
        Source* source = known != sources_.end() ? &*known : add_source(member, tier, meeting, allowed);
        if (source != nullptr) source->quotas.push_back(leaf);
      }
    }
  }

  /// The most that the unit's own queue may use of the quota, if there is a limit.
  static std::optional<Amount> ceiling_of(const Quota& quota, bool borrows) {
    if (!borrows || quota.parent == nullptr) return quota.nominal;
    return quota.borrowing_limit ? std::optional(quota.nominal + *quota.borrowing_limit) : std::nullopt;
  }

  bool fits(bool borrows) const {
    return charges_.are_available() && std::ranges::all_of(charges_, [&](const Charge& each) {
             return borrows || each.quota->used + each.amount <= each.quota->nominal;
           });
  }

  /// Whether its own queue has enough victims to get under its ceilings, which no other's can help with.
  bool can_get_under_ceilings(bool borrows) const {
    return std::ranges::all_of(charges_, [&](const Charge& charge) {
      const std::optional<Amount> ceiling = ceiling_of(*charge.quota, borrows);
      Amount excess = ceiling ? charge.quota->used + charge.amount - *ceiling : 0;
      if (excess <= 0 || sources_.back().tier != Tier::kOwn) return excess <= 0;
      for (Source own = sources_.back(); excess > 0 && !own.is_spent(); ++own.next)
        excess -= own.next->second->charges.on(charge.quota);
      return excess <= 0;
    });
  }

  /// Whether `test` holds from the quota up to the cohort in which its queue meets the unit's.
  template <class Test>
  static bool holds_below(const Member* meeting, const Quota* quota, Test test) {
    for (; quota->owner != meeting; quota = quota->parent) {
      if (!test(*quota)) return false;
    }
    return true;
  }

  static bool is_borrowing(const Source& source) {
    return std::ranges::any_of(source.quotas, [&](const Quota* quota) {
      return holds_below(source.meeting, quota, [](const Quota& each) { return each.used > each.nominal; });
    });
  }

  /// Takes the victim's charges off, unless it must stay.
  bool take(const Unit& victim, const Source& source) const {
    const auto is_held = [&](const Quota* quota) { return victim.charges.on(quota) > 0; };
    if (source.tier == Tier::kOwn) {
      const bool yields = victim.priority < unit_.priority || victim.created > unit_.created;
      if (!yields || std::ranges::none_of(lacking_, is_held)) return false;
      victim.charges.apply(-1);
      return true;
    }
    const bool spares = preemptor_.spares_nominal_quota;
    const auto may_free = [&](const Quota* quota) {
      return is_held(quota) && (!spares || quota->used - victim.charges.on(quota) >= quota->nominal);
    };
    if (std::ranges::none_of(source.quotas, may_free)) return false;
    victim.charges.apply(-1);
    const auto keeps_its_own = [&](const Quota* quota) {
      return is_held(quota) &&
             holds_below(source.meeting, quota, [](const Quota& each) { return each.used >= each.nominal; });
    };
    if (!spares || std::ranges::any_of(source.quotas, keeps_its_own)) return true;
    victim.charges.apply(1);
    return false;
  }

  std::vector<Source> sources_for(bool borrows) const {
    std::vector<Source> sources = sources_;
    for (Source& each : sources) {
      if (!borrows || each.tier != Tier::kOutranked) continue;
      each.highest_priority = !queue_.borrowing_threshold ? INT64_MIN
                                                          : std::min<std::int64_t>(*queue_.borrowing_threshold,
                                                                                   std::int64_t{unit_.priority} - 1);
    }
    return sources;
  }

  /// Takes the next victim. Null if there is none.
  Unit* take_next(std::vector<Source>& sources) const {
    const bool needs_others = !charges_.are_available();
    std::erase_if(sources, [&](const Source& each) {
      return each.is_spent() || (each.tier != Tier::kOwn && (!needs_others || !is_borrowing(each)));
    });
    while (!sources.empty()) {
      const auto source = std::ranges::min_element(
          sources, {}, [](const Source& each) { return std::pair(each.tier, each.next->first); });
      Unit* victim = (source->next++)->second;
      if (take(*victim, *source)) return victim;
      if (source->is_spent()) sources.erase(source);
    }
    return nullptr;
  }

  std::optional<Eviction> attempt(bool borrows) const {
    if (!can_get_under_ceilings(borrows)) return std::nullopt;
    std::vector<Source> sources = sources_for(borrows);
    std::vector<Unit*> taken;
    while (!fits(borrows)) {
      Unit* victim = take_next(sources);
      if (victim == nullptr) break;
      taken.push_back(victim);
    }
    std::optional<Eviction> eviction;
    if (fits(borrows)) {
      spare_needless(taken, borrows);
      eviction = {taken, charges_.borrowing_level()};
    }
    for (const Unit* victim : taken) victim->charges.apply(1);
    return eviction;
  }

  void spare_needless(std::vector<Unit*>& taken, bool borrows) const {
    for (std::size_t i = taken.size(); i-- > 0;) {
      taken[i]->charges.apply(1);
      if (fits(borrows)) {
        taken[i] = nullptr;
      } else {
        taken[i]->charges.apply(-1);
      }
    }
    std::erase(taken, nullptr);
  }

  const Preemptor& preemptor_;
  const Unit& unit_;
  const Charges& charges_;
  const ClusterQueue& queue_ = *unit_.queue->queue;
  absl::InlinedVector<const Quota*, 3> lacking_;
  std::vector<Source> sources_;  ///< Its own queue is the last.
};

void Preemptor::add(Unit& unit) {
  if (unit.may_be_evicted) admitted_[unit.queue->index][{unit.priority, -unit.sequence}] = &unit;
}

void Preemptor::remove(const Unit& unit) { admitted_[unit.queue->index].erase({unit.priority, -unit.sequence}); }

Victims Preemptor::victims_in_cohort(const ClusterQueue& queue) const {
  if (backlog_.reclaims()) return queue.in_cohort == Victims::kNever ? Victims::kAny : queue.in_cohort;
  return backlog_.preempts() ? queue.in_cohort : Victims::kNever;
}

std::optional<Eviction> Preemptor::find(const Unit& unit, const Charges& charges) const {
  if (!unit.may_evict || unit.priority == kNeverEvicts || unit.setback_on(nullptr) != nullptr) return std::nullopt;
  return Search(*this, unit, charges).run();
}

}  // namespace stowage::kueue
