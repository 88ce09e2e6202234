#include "optimize/optimize.h"

#include "host/run/driver.h"
#include "model/policy_outcome.h"
#include "model/usage.h"
#include "optimize/seating.h"

namespace stowage::optimize {
namespace {

/// From the highest priority down.
std::vector<std::uint32_t> placed_by_priority(const Backlog& backlog, const Plan& plan) {
  std::vector<std::uint32_t> counts;
  std::optional<std::int32_t> priority;
  for (const QueueEntry& entry : backlog.queue()) {
    if (std::exchange(priority, entry.priority) != entry.priority) counts.push_back(0);
    for (PodIndex pod = entry.first; (pod = plan.next_placed(pod, entry.end())) < entry.end(); ++pod) ++counts.back();
  }
  return counts;
}

bool delays_a_booking(const Plan& plan, const Plan& by_default) {
  if (!by_default.policy_outcome) return false;
  std::map<PodIndex, Time> starts;
  for (const Booking& booking : plan.policy_outcome->bookings) {
    for (const auto& [pod, node] : booking.seats) starts[pod] = booking.start;
  }
  return std::ranges::any_of(by_default.policy_outcome->bookings, [&](const Booking& booking) {
    return std::ranges::any_of(booking.seats, [&](const auto& seat) {
      return !plan.is_placed(seat.first) && !(starts.contains(seat.first) && starts.at(seat.first) <= booking.start);
    });
  });
}

/// Returns each preemptor's node.
Homes repeat_evictions(const Plan& by_default, RunState& state) {
  Homes homes;
  state.gangs().load();
  const std::size_t made_by_kueue = state.plan().evicted().size();  // Every run begins with those.
  for (const Plan::Step& step : by_default.steps()) {
    if (step.kind != Plan::Step::Kind::kEvict) continue;
    if (step.victim >= made_by_kueue) state.evict_bound(by_default.evicted()[step.victim], step.pod);
    if (by_default.is_placed(step.pod)) homes[step.pod] = state.cluster().nodes().id_of(by_default.node(step.pod));
  }
  return homes;
}

/// Whether each eviction still serves the pod that it was made for.
bool keeps_preemptors(const Plan& plan, const Plan& by_default) {
  return std::ranges::all_of(plan.steps(), [&](const Plan::Step& step) {
    return step.kind == Plan::Step::Kind::kPlace || (plan.is_placed(step.pod) && by_default.is_placed(step.pod) &&
                                                     plan.node(step.pod) == by_default.node(step.pod));
  });
}

class Optimizer {
 public:
  Optimizer(const DefaultRun& run, const Objective& objective)
      : backlog_(run.backlog),
        bound_pods_(run.bound_pods),
        by_default_(run.plan),
        seed_(run.seed),
        report_{objective.kind},
        deadline_(deadline_of(objective, run.start)) {
    report_.by_default = report_.optimized = figure_of(by_default_);
  }

  /// Tries ever more cautious ways, until one does better.
  std::optional<Plan> find_better_plan() {
    for (const bool evicts : {false, true}) {
      if (evicts && by_default_.evicted().empty()) break;
      report_.bound = seeks_pods() ? by_default_.size() : 0;
      for (const bool is_second_way : {false, true}) {
        const bool can_gain =
            report_.by_default != report_.bound || (!evicts && by_default_.victim_count() > 0) || has_priorities();
        if (!can_gain || backlog_.nodes().empty() || (is_second_way && seeks_pods() && !has_fixed_pods_) ||
            deadline_.has_passed())
          break;
        if (Plan plan = attempt(evicts, is_second_way); is_better(plan)) {
          report_.optimized = figure_of(plan);
          return plan;
        }
      }
    }
    // A pod that is placed and then evicted counts as placed, though it takes no room.
    if (!by_default_.ousted().empty()) report_.bound = seeks_pods() ? by_default_.size() : 0;
    return std::nullopt;
  }

  Optimization report() const {
    Optimization report = report_;
    report.hit_time_limit = deadline_.was_hit();
    return report;
  }

 private:
  bool seeks_pods() const { return report_.kind == Objective::Kind::kPods; }
  bool has_priorities() const {
    return seeks_pods() && report_.by_default < by_default_.size() &&
           backlog_.queue().front().priority != backlog_.queue().back().priority;
  }

  /// It leaves time to bind the result, and for the last passes, which can take as long as the default plan did.
  Deadline deadline_of(const Objective& objective, Deadline::Clock::time_point start) const {
    const std::chrono::duration<double> left = 0.97 * std::chrono::duration<double>(objective.time_limit_seconds) -
                                               (seeks_pods() ? 1.5 : 0.5) * (Deadline::Clock::now() - start);
    return Deadline(start + std::chrono::duration_cast<Deadline::Clock::duration>(left));
  }

  std::uint64_t figure_of(const Plan& plan) const {
    return seeks_pods() ? plan.placed_count() : Usage(backlog_, running_, plan).nodes_in_use();
  }

  Plan attempt(bool evicts, bool is_second_way) {
    const auto seat = [&](RunState& state) {
      state.forbid_preemption();
      Homes homes = evicts ? repeat_evictions(by_default_, state) : Homes();
      const Problem problem(state, seeks_pods() ? nullptr : &by_default_,
                            Usage(backlog_, running_, state.plan()).is_in_use, std::move(homes));
      const Relaxation relaxation(problem, report_.kind, deadline_);
      report_.bound = relaxation.bound();
      has_fixed_pods_ = !problem.fixed.empty();
      Seating seating(state, problem, relaxation, by_default_, deadline_);
      if (seeks_pods()) {
        seating.seat_most_pods(!is_second_way);
      } else {
        seating.seat_on_fewest_nodes(is_second_way ? &by_default_ : nullptr);
        state.plan().take_reasons_from(by_default_);
      }
      return seeks_pods();
    };
    Warnings none;
    return Driver({.backend = BackendKind::kCpu, .threads = 1, .seed = seed_}, Driver::Use::kOneRun)
        .run({.backlog = backlog_, .bound_pods = bound_pods_, .prelude = seat}, none)
        .plan;
  }

  bool is_better(const Plan& plan) const {
    if (delays_a_booking(plan, by_default_) || !keeps_preemptors(plan, by_default_)) return false;
    if (plan.victim_count() > 0 && by_default_.withdrawals() + by_default_.ousted().size() > 0) return false;
    if (!seeks_pods()) return plan.placed_count() == by_default_.placed_count() && figure_of(plan) < report_.by_default;
    const auto topology = [&](const Plan& each) {
      return std::pair(placed_by_priority(backlog_, each), each.victim_count() == 0);
    };
    return topology(plan) > topology(by_default_);
  }

  const Backlog& backlog_;
  BoundPods& bound_pods_;
  const std::vector<BoundPod> running_ = bound_pods_.list(backlog_.nodes().size());
  const Plan& by_default_;
  std::optional<std::uint64_t> seed_;
  Optimization report_;
  Deadline deadline_;
  bool has_fixed_pods_ = false;
};

Plan improve(DefaultRun run, const Objective& objective, Warnings& warnings) {
  Optimizer optimizer(run, objective);
  std::optional<Plan> better = optimizer.find_better_plan();
  const Optimization report = optimizer.report();
  Plan plan = better ? *std::move(better) : std::move(run.plan);
  if (plan.victim_count() > 0)
    warnings.inform(
        "the default plan's evictions are kept, since no plan without them did as well; --no-preemption rules them "
        "out");
  plan.optimization = report;
  return plan;
}

}  // namespace

Improver toward(std::optional<Objective> objective) {
  if (!objective) return {};
  return [=](DefaultRun run, Warnings& warnings) { return improve(std::move(run), *objective, warnings); };
}

}  // namespace stowage::optimize
