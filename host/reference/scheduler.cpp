#include "host/reference/scheduler.h"

#include "host/reference/gangs.h"

namespace stowage::reference {
namespace {

void run_pass(Attempts& attempts, const std::function<void(PodIndex)>& report_progress) {
  Plan& plan = attempts.plan;
  std::map<const Gang*, Explanation> failed_gangs;
  for (PodIndex pod = 0; pod < plan.size(); ++pod) {
    if (report_progress) report_progress(pod + 1);
    if (plan.is_placed(pod)) continue;
    const QueueEntry& entry = attempts.state.backlog.entry_of(pod);
    const Gang* gang = entry.held_back == nullptr ? entry.gang : nullptr;
    if (gang != nullptr && !has_started(*gang, attempts.state) && !failed_gangs.contains(gang)) {
      if (auto shortfall = try_gang(*gang, attempts)) failed_gangs.emplace(gang, *shortfall);
    }
    if (failed_gangs.contains(gang)) {
      plan.refuse(pod, plan.add_reason(failed_gangs.at(gang)));
    } else if (!plan.is_placed(pod)) {
      attempts.try_to_place(pod, gang != nullptr ? domain_of(*gang, attempts.state) : std::nullopt, true);
    }
  }
}

}  // namespace

Plan schedule(const Backlog& backlog, std::optional<std::uint64_t> seed,
              const std::function<void(PodIndex)>& report_progress) {
  Attempts attempts(backlog, seed);
  run_pass(attempts, report_progress);
  for (std::size_t steps = 0; std::exchange(steps, attempts.plan.steps().size()) != attempts.plan.steps().size();) {
    run_pass(attempts, {});
  }
  attempts.plan.finish(backlog, attempts.state.claims.bindings(attempts.plan));
  return std::move(attempts.plan);
}

Ranking rank(const Backlog& backlog, std::optional<std::uint64_t> seed, std::size_t most) {
  Ranking ranking = Attempts(backlog, seed).rank(0);
  if (ranking.best.size() > most) ranking.best.resize(most);
  return ranking;
}

}  // namespace stowage::reference
