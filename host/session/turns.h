#pragma once

#include "model/plan.h"

namespace stowage::host {

/// Visits the queue and the node of each placement in a round-robin queue, in order. The backlog must have a policy.
template <class Visit>
void for_each_turn(const Backlog& backlog, const Plan& plan, Visit visit) {
  const Policy& policy = *backlog.policy();
  for (const Plan::Step& step : plan.steps()) {
    const Queue& queue = policy.queues()[policy.queue_of(*backlog.entry_of(step.pod).pod)];
    if (step.kind == Plan::Step::Kind::kPlace && queue.is_round_robin) visit(queue, step.node);
  }
}

}  // namespace stowage::host
