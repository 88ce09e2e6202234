#include "model/policy_wording.h"

#include <algorithm>
#include <tuple>

#include <absl/time/time.h>
#include <fmt/format.h>

namespace stowage {
namespace {

std::string describe_queue(const Queue& queue) { return queue.key.empty() ? "the root queue" : "queue " + queue.key; }

std::string describe_part(const Excess& excess, Amount amount) {
  return describe_amount(excess.resource, static_cast<double>(amount));
}

Explanation explain_excess(std::string_view rule, const Excess& excess) {
  return {Explanation::Kind::kPolicy,
          fmt::format("{}: {} in use, and the pod needs {}.", rule, describe_part(excess, excess.used),
                      describe_part(excess, excess.needed))};
}

}  // namespace

std::string describe_time(Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(time), absl::UTCTimeZone());
}

Objection outside_queue(const Queue& queue) { return {Refusal::kOutsideQueue, queue.key}; }

Objection full_queue(const Queue& queue) { return {Refusal::kQueueFull, queue.key}; }

Objection closed_queue(const Queue& queue, const Queue& superior) {
  return {Refusal::kQueueClosed, fmt::format("{} by queue {}", queue.key, superior.key)};
}

Objection at_limit(const LimitSet& set, const LimitRule& rule) {
  if (!set.description.empty()) return {Refusal::kLimit, set.description};
  return {Refusal::kLimit, fmt::format("rule {} of LimitSet {}", &rule - set.rules.data() + 1, set.key)};
}

Explanation explain_limit(const LimitSet& set, const LimitRule& rule, std::string_view user, const Queue& queue,
                          const Excess& excess) {
  std::string text = fmt::format("{} limits {} to {}", at_limit(set, rule).resource, excess.resource,
                                 describe_part(excess, excess.limit));
  if (rule.per_user) text += user.empty() ? " for pods without a user" : fmt::format(" for user {:?}", user);
  if (rule.per_queue) text += " in " + describe_queue(queue);
  return explain_excess(text, excess);
}

std::string describe_grant_of(const Policy& policy, QueueId queue) {
  const Policy::Branch& own = policy.queues()[queue];
  const std::string grant = "the grant of " + describe_queue(policy.queues()[own.holder]);
  return own.holder == queue ? grant : fmt::format("{} (for {})", grant, describe_queue(own));
}

Explanation explain_grant(const Policy& policy, QueueId queue, const Excess& excess) {
  return explain_excess(fmt::format("{} is {} {}", describe_grant_of(policy, queue),
                                    describe_part(excess, excess.limit), excess.resource),
                        excess);
}

Explanation explain_forfeit(const Policy& policy, QueueId queue) {
  return {Explanation::Kind::kPolicy,
          fmt::format("the rest of {} was lent out, since its pods fitted nowhere.", describe_grant_of(policy, queue))};
}

Explanation explain_booked_counter(std::string_view counter, std::string_view booker) {
  return {Explanation::Kind::kPolicy,
          fmt::format("what is left under {} is booked for {}, and the pod would not end in time.", counter, booker)};
}

std::string describe_loans(std::string_view kind, std::string_view resource, std::vector<Loan> loans,
                           bool may_reclaim) {
  constexpr std::size_t kMostNamed = 3;
  std::ranges::sort(loans, {}, [](const Loan& each) { return std::tuple(-each.amount, each.queue); });
  std::string text = fmt::format(" {} {} has borrowed {} {}", kind, loans.front().queue,
                                 describe_amount(resource, loans.front().amount), resource);
  for (std::size_t i = 1; i < std::min(loans.size(), kMostNamed); ++i)
    text += fmt::format(", {} has {}", loans[i].queue, describe_amount(resource, loans[i].amount));
  if (loans.size() > kMostNamed) text += fmt::format(", and {} more have some", loans.size() - kMostNamed);
  return text + (may_reclaim ? "." : ". Reclaim is off.");
}

}  // namespace stowage
