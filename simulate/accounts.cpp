#include "simulate/accounts.h"

#include <algorithm>

namespace stowage::simulate {
namespace {

std::size_t count_accounts(const Roster& roster, FairShare fair_share) {
  const std::vector<std::string>& names = fair_share == FairShare::kByUser ? roster.users : roster.queues;
  return fair_share == FairShare::kOff ? 1 : std::max<std::size_t>(names.size(), 1);
}

}  // namespace

Accounts::Accounts(const Roster& roster, const Needs& needs, const Options& options)
    : roster_(roster),
      needs_(needs),
      fair_share_(options.fair_share),
      usage_(count_accounts(roster, options.fair_share), options.half_life),
      capacity_(needs.resources().size()) {
  for (NodeIndex node{}; node < needs.node_count(); ++node) {
    for (std::size_t i = 0; i < capacity_.size(); ++i)
      capacity_[i] = std::min(capacity_[i] + needs.offered_by(node)[i], INT64_MAX / 2);
  }
}

std::uint32_t Accounts::of(JobId id) const {
  const JobOutcome& outcome = roster_.outcomes[id];
  if (fair_share_ == FairShare::kOff) return 0;
  return fair_share_ == FairShare::kByUser ? outcome.user : outcome.queue;
}

void Accounts::charge(JobId id, int sign) {
  if (fair_share_ == FairShare::kOff) return;
  constexpr int kShareBits = 30;
  Amount rate = 0;
  for (std::size_t i = 0; i < capacity_.size(); ++i) {
    if (capacity_[i] == 0 || needs_.resources()[i] == kPods) continue;
    Amount held = 0;
    for (const Job::Part& part : roster_.jobs[id].parts) held += Amount{part.count} * needs_.held_by(part.sort)[i];
    rate = std::max(rate, (std::min<Amount>(held, capacity_[i]) << kShareBits) / capacity_[i]);
  }
  usage_.add_rate(of(id), sign * static_cast<std::int64_t>(rate));
}

}  // namespace stowage::simulate
