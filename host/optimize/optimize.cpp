#include "host/optimize/optimize.h"

#include "host/backend_choice.h"
#include "host/engine.h"
#include "host/optimize/seating.h"
#include "model/policy/outcome.h"
#include "model/usage.h"

namespace stowage::host {
namespace {

/// By node. A plan's victims still count.
std::vector<bool> nodes_in_use(const Backlog& backlog, const Residents& residents, const Plan& plan) {
  std::vector<bool> is_in_use(backlog.nodes().size());
  for (NodeIndex node = 0; node < is_in_use.size(); ++node) {
    residents.for_each_on(node, [&](const Resident& each) {
      if (!belongs_to_its_node(*each.pod)) is_in_use[node] = true;
    });
  }
  for (PodIndex pod = 0; (pod = plan.next_placed(pod, plan.size())) < plan.size(); ++pod) {
    const QueueEntry& entry = backlog.entry_of(pod);
    if (!belongs_to_its_node(*entry.pod, entry.workload)) is_in_use[plan.node(pod)] = true;
  }
  return is_in_use;
}

/// From the highest priority down.
std::vector<PodIndex> placed_by_priority(const Backlog& backlog, const Plan& plan) {
  std::vector<PodIndex> counts;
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

void copy_reasons(const Plan& from, Plan& to) {
  for (PodIndex pod = 0, end = 0; (pod = from.next_unplaced(end, from.size())) < from.size();) {
    end = from.next_with_other_outcome(pod, from.size());
    to.refuse(pod, end, to.add_reason(from.reasons()[from.reason_id(pod)]));
  }
}

class Optimizer {
 public:
  Optimizer(const Backlog& backlog, Residents& residents, const Plan& by_default, const OptimizeOptions& options)
      : backlog_(backlog),
        residents_(residents),
        by_default_(by_default),
        seed_(options.seed),
        report_{options.objective.kind},
        // The last passes take about as long as the default plan did.
        deadline_(options.start +
                  std::chrono::duration_cast<Deadline::Clock::duration>(
                      std::chrono::duration<double>(0.97 * options.objective.time_limit_seconds)) -
                  2 * (Deadline::Clock::now() - options.start)) {
    report_.by_default = report_.optimized = figure_of(by_default);
    report_.bound = seeks_pods() ? by_default.size() : figure_of(Plan());
  }

  std::optional<Plan> find_better_plan() {
    if (report_.by_default == report_.bound || backlog_.nodes().empty() || deadline_.has_passed()) return std::nullopt;
    kernels::PhaseClock clock;
    const auto on_cpu = [&](const kernels::Columns& columns, double) {
      return make_backend(BackendKind::kCpu, columns, 1, clock);
    };
    Plan plan;
    kernels::with_threads(1, [&] {
      plan = Engine(backlog_.nodes(), residents_, {on_cpu, seed_}, clock)
                 .run(backlog_, {}, std::bind_front(&Optimizer::seat, this))
                 .plan;
    });
    if (!is_better(plan)) return std::nullopt;
    report_.optimized = figure_of(plan);
    return plan;
  }

  Optimization report() const {
    Optimization report = report_;
    report.hit_time_limit = deadline_.was_hit();
    // Only a default plan that evicts can lie beyond the bound.
    if (by_default_.victim_count() > 0)
      report.bound = seeks_pods() ? std::max(report.bound, report.optimized) : std::min(report.bound, report.optimized);
    return report;
  }

 private:
  bool seeks_pods() const { return report_.kind == Objective::Kind::kPods; }

  std::uint64_t figure_of(const Plan& plan) const {
    return seeks_pods() ? plan.placed_count() : std::ranges::count(nodes_in_use(backlog_, residents_, plan), true);
  }

  bool seat(RunState& state) {
    state.forbid_preemption();
    const Problem problem(state, seeks_pods() ? nullptr : &by_default_, nodes_in_use(backlog_, residents_, Plan()));
    const Relaxation relaxation(problem, report_.kind, deadline_);
    report_.bound = relaxation.bound();
    Seating seating(state, problem, relaxation, deadline_);
    seeks_pods() ? seating.seat_most_pods() : seating.seat_on_fewest_nodes();
    if (!seeks_pods()) copy_reasons(by_default_, state.plan());
    return seeks_pods();
  }

  bool is_better(const Plan& plan) const {
    if (delays_a_booking(plan, by_default_)) return false;
    if (!seeks_pods()) return plan.placed_count() == by_default_.placed_count() && figure_of(plan) < report_.by_default;
    const auto standing = [&](const Plan& each) {
      return std::pair(placed_by_priority(backlog_, each), each.victim_count() == 0);
    };
    return standing(plan) > standing(by_default_);
  }

  const Backlog& backlog_;
  Residents& residents_;
  const Plan& by_default_;
  std::optional<std::uint64_t> seed_;
  Optimization report_;
  Deadline deadline_;
};

}  // namespace

Plan optimize(const Backlog& backlog, Residents& residents, Plan by_default, const OptimizeOptions& options,
              Warnings& warnings) {
  Optimizer optimizer(backlog, residents, by_default, options);
  std::optional<Plan> better = optimizer.find_better_plan();
  const Optimization report = optimizer.report();
  if (!better && by_default.victim_count() > 0)
    warnings.add("the default plan is kept, with its evictions, since no plan without any was found to be as good");
  Plan plan = better ? *std::move(better) : std::move(by_default);
  plan.optimization = report;
  return plan;
}

}  // namespace stowage::host
