// What a pod is told when policy holds it back.
#pragma once

#include "model/policy.h"
#include "stowage/explanation.h"

namespace stowage {

std::string describe_time(Time time);

Objection outside_queue(const Queue& queue);
Objection full_queue(const Queue& queue);
Objection closed_queue(const Queue& queue, const Queue& superior);
Objection at_limit(const LimitSet& set, const LimitRule& rule);

/// A counter that has no room for a pod.
struct Excess {
  std::string_view resource;
  Amount limit = 0;
  Amount used = 0;
  std::int64_t needed = 0;
};

Explanation explain_limit(const LimitSet& set, const LimitRule& rule, std::string_view user, const Queue& queue,
                          const Excess& excess);
Explanation explain_grant(const Policy& policy, QueueId queue, const Excess& excess);
Explanation explain_forfeit(const Policy& policy, QueueId queue);
/// `counter` names a limit or a grant.
Explanation explain_booked_counter(std::string_view counter, std::string_view booker);
std::string describe_grant_of(const Policy& policy, QueueId queue);

/// What a queue uses beyond its entitlement, in the units of `Resources`.
struct Loan {
  std::string_view queue;
  double amount = 0;
};

/// Sentences to add to a reason, each after a space. `kind` is that of the queues, of which there is at least one.
std::string describe_loans(std::string_view kind, std::string_view resource, std::vector<Loan> loans, bool may_reclaim);

}  // namespace stowage
