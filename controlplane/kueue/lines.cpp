#include "controlplane/kueue/lines.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "controlplane/kueue/flavors.h"

namespace stowage::kueue {
namespace {

auto place_in_line(const Unit* unit) { return std::tuple(-std::int64_t{unit->priority}, unit->created, unit->id()); }

class Lines {
 public:
  Lines(const Backlog& backlog, const Admissions& admissions, std::size_t queues, std::deque<Unit>& units)
      : backlog_(backlog), admissions_(admissions), units_(units), preemptor_(backlog, queues), lines_(queues) {
    for (Unit& unit : units) {
      if (unit.state == Unit::State::kAdmittedBefore && unit.queue != nullptr) preemptor_.add(unit);
    }
  }

  Waits run(Warnings& warnings) && {
    // Only an eviction frees quota. A unit that has evicted is not evicted, and one that has been evicts no other.
    while (run_pass()) release_kept_quota();
    for (const Line& line : lines_) explain(line);
    release_kept_quota();
    preemptor_.spares_nominal_quota = false;
    for (const Line& line : lines_) warn_if_kueue_would_evict(line, warnings);
    return std::move(waits_);
  }

 private:
  /// The units that wait in one ClusterQueue.
  struct Line {
    std::vector<Unit*> units;
    std::size_t next = 0;
  };

  /// Of all lines' first units, the one that borrows least goes first.
  using Turn = std::pair<int, decltype(place_in_line(nullptr))>;

  /// Returns whether it has evicted any unit.
  bool run_pass() {
    waits_.clear();
    has_evicted_ = false;
    for (Line& line : lines_) line = {};
    for (Unit& unit : units_) {
      if (unit.state == Unit::State::kWaiting && unit.refusal.empty()) lines_[unit.queue->index].units.push_back(&unit);
    }
    for (Line& line : lines_) {
      std::ranges::sort(line.units, {}, place_in_line);
      call_next(line, 0);
    }
    while (!turns_.empty()) {
      const auto [turn, line] = *turns_.begin();
      turns_.erase(turns_.begin());
      take_turn(*line, turn.first);
    }
    return has_evicted_;
  }

  void call_next(Line& line, int borrowing_level) {
    if (line.next < line.units.size())
      turns_.emplace(Turn{borrowing_level, place_in_line(line.units[line.next])}, &line);
  }

  /// A unit is taken not to borrow until its turn shows that it would.
  void take_turn(Line& line, int borrowing_level) {
    Unit& unit = *line.units[line.next];
    const bool is_strict = unit.queue->queue->is_strict;
    Assignment assignment = assign(unit);
    if (assignment.borrowing_level > borrowing_level && (assignment.admits() || is_strict))
      return call_next(line, assignment.borrowing_level);
    if (!assignment.admits() && is_strict) return block(unit, assignment);
    if (assignment.admits()) admit(unit.is_divisible() && unit.pending_pods() > 1 ? split_off(unit) : unit, assignment);
    if (!assignment.admits() || unit.state == Unit::State::kAdmitted) ++line.next;
    call_next(line, 0);
  }

  Assignment assign(Unit& unit) const {
    unit.is_proven = !unit.setbacks.empty() && admissions_.round.proven.contains(unit.id());
    return assign_flavors(unit, preemptor_);
  }

  /// Unless its queue could reclaim it later, the quota that a strict queue's first unit waits for is not lent.
  void block(const Unit& unit, const Assignment& assignment) {
    waits_[&unit] = explain_wait(unit, preemptor_);
    if (preemptor_.victims_in_cohort(*unit.queue->queue) == ClusterQueue::Victims::kAny) return;
    for (const auto& [quota, amount] : assignment.charges) {
      const std::optional<Amount> limit = assignment.borrowing_level > 0 ? quota->borrowing_limit : 0;
      const Amount kept = limit ? std::clamp<Amount>(quota->nominal + *limit - quota->used, 0, amount) : amount;
      if (kept == 0) continue;
      quota->add(kept);
      kept_.push_back({quota, kept});
    }
  }

  void release_kept_quota() {
    for (const auto& [quota, amount] : std::exchange(kept_, {})) quota->add(-amount);
  }

  Unit& split_off(Unit& rest) {
    Unit& first = units_.emplace_back(rest);
    PodSet& set = first.pod_sets.front();
    set.count = set.parts.front().count = 1;
    PodSet& others = rest.pod_sets.front();
    others.parts.front().count = --others.count;
    ++others.parts.front().first;
    return first;
  }

  void admit(Unit& unit, const Assignment& assignment) {
    for (Unit* victim : assignment.victims) {
      preemptor_.remove(*victim);
      victim->charges.apply(-1);
      victim->may_evict = false;
      victim->state = victim->state == Unit::State::kAdmitted ? Unit::State::kWaiting : Unit::State::kEvicted;
      if (victim->state == Unit::State::kEvicted) unit.victims.push_back(victim);
      has_evicted_ = true;
    }
    unit.state = Unit::State::kAdmitted;
    unit.may_be_evicted = assignment.victims.empty();
    unit.sequence = next_sequence_++;
    unit.charges = assignment.charges;
    unit.charges.apply(1);
    preemptor_.add(unit);
  }

  void explain(const Line& line) {
    const Unit* blocker = nullptr;
    for (Unit* unit : line.units) {
      if (unit->state != Unit::State::kWaiting) continue;
      if (blocker != nullptr) {
        waits_[unit] = fmt::format("Waiting for admission to ClusterQueue {}: it is StrictFIFO, and {} is ahead.",
                                   unit->queue->name, blocker->describe(backlog_, admissions_.submitted));
        continue;
      }
      if (unit->queue->queue->is_strict) blocker = unit;
      if (blocker == nullptr) waits_[unit] = explain_wait(*unit, preemptor_);
      waits_[unit] += describe_keeper(*unit);
    }
  }

  std::string describe_keeper(const Unit& unit) const {
    for (const Charge& kept : kept_) {
      const auto own = unit.queue->quotas.find({kept.quota->flavor, kept.quota->resource});
      if (own == unit.queue->quotas.end() || &own->second == kept.quota || own->second.root != kept.quota->root)
        continue;
      return fmt::format(" ClusterQueue {} is StrictFIFO, and keeps unused quota for its next workload.",
                         kept.quota->owner->name);
    }
    return "";
  }

  void warn_if_kueue_would_evict(const Line& line, Warnings& warnings) const {
    for (Unit* unit : line.units) {
      const ClusterQueue& queue = *unit->queue->queue;
      if (unit->state != Unit::State::kWaiting || queue.in_cohort == ClusterQueue::Victims::kNever) continue;
      if (assign(*unit).mode == Assignment::Mode::kEvicts) {
        warnings.add(
            "Kueue would evict for these workloads, though that can leave another queue below its nominal quota",
            unit->describe(backlog_, admissions_.submitted));
      }
      if (queue.is_strict) return;
    }
  }

  const Backlog& backlog_;
  const Admissions& admissions_;
  std::deque<Unit>& units_;
  Preemptor preemptor_;
  std::vector<Line> lines_;
  std::map<Turn, Line*> turns_;
  std::vector<Charge> kept_;
  std::int64_t next_sequence_ = std::ssize(units_);
  bool has_evicted_ = false;
  Waits waits_;
};

}  // namespace

Waits admit_in_turn(const Backlog& backlog, const Admissions& admissions, std::size_t queues, std::deque<Unit>& units,
                    Warnings& warnings) {
  return Lines(backlog, admissions, queues, units).run(warnings);
}

}  // namespace stowage::kueue
