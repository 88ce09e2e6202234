#include "host/policy/loans.h"

#include <algorithm>

namespace stowage::host {

Loans::Loans(const Backlog& backlog, const PolicyRun& run)
    : policy_(*backlog.policy()), holders_(policy_.queues().size()) {
  for (const auto& [resource, size] : policy_.settings().units) {
    const std::span<const QuotaAward> awards = run.first_awards(resource);
    if (std::ranges::none_of(awards.subspan(1), [](const QuotaAward& each) { return each.whole.ceiling > 0; }))
      continue;
    units_.emplace_back(resource);
    for (QueueId id = 0; id < holders_.size(); ++id) {
      holders_[id].own.push_back({awards[id].own});
      holders_[id].whole.push_back({awards[id].whole});
    }
  }
  for (const BoundPod& each : run.bound_pods()) {
    if (!each.pod->terminating) add(*each.pod, 1, 1);
  }
  for (const QueueEntry& entry : backlog.queue()) {
    if (entry.holds_nomination()) add(*entry.pod, entry.count, 0);
  }
  for (QueueId id = 1; id < holders_.size(); ++id) {
    const auto is_above = [](const Standing& each) { return each.running > each.entitlement.ceiling; };
    if (std::ranges::any_of(holders_[id].own, is_above)) borrowers_.push_back(id);
  }
}

Loans::Sums Loans::requests_of(const Pod& pod) const {
  Sums amounts;
  for (const std::string_view unit : units_) amounts.push_back(pod.spec->requests.held.amount(unit));
  return amounts;
}

void Loans::add(const Pod& pod, Amount claiming, Amount running) {
  const Sums amounts = requests_of(pod);
  const auto add_to = [&](std::vector<Standing>& standings) {
    for (std::size_t unit = 0; unit < amounts.size(); ++unit) {
      standings[unit].claimed += claiming * amounts[unit];
      standings[unit].running += running * amounts[unit];
    }
  };
  const QueueId holder = holder_of(pod);
  add_to(holders_[holder].own);
  for (QueueId id = holder; id != kRootQueue; id = above(id)) add_to(holders_[id].whole);
}

void Loans::count(const PodOnNode& pod, int sign) {
  const bool is_counted = pod.queued ? !pod.entry->holds_nomination() : !pod.pod->terminating;
  if (is_counted) add(*pod.pod, sign, pod.queued ? 0 : sign);
}

bool Loans::is_within(QueueId holder, QueueId ancestor) const {
  while (holder > ancestor) holder = above(holder);  // A queue is numbered after its ancestors.
  return holder == ancestor;
}

bool Loans::has_claim(const QueueEntry& entry, QueueId borrower) const {
  const Sums amounts = requests_of(*entry.pod);
  const QueueId holder = holder_of(*entry.pod);
  if (holder == borrower || std::ranges::count(amounts, 0) == std::ssize(amounts)) return false;
  const auto has_room = [&](const std::vector<Standing>& standings) {
    for (std::size_t unit = 0; unit < amounts.size(); ++unit) {
      const Amount with_it = standings[unit].claimed + (entry.holds_nomination() ? 0 : amounts[unit]);
      if (amounts[unit] > 0 && with_it > standings[unit].entitlement.floor) return false;
    }
    return true;
  };
  if (has_room(holders_[holder].own)) return true;
  for (QueueId id = holder; !is_within(borrower, id); id = above(id)) {
    if (has_room(holders_[id].whole)) return true;
  }
  return false;
}

bool Loans::has_any_claim(const QueueEntry& entry) const {
  return std::ranges::any_of(borrowers_, [&](QueueId borrower) {
    const auto is_above = [](const Standing& each) { return each.running > each.entitlement.ceiling; };
    return std::ranges::any_of(holders_[borrower].own, is_above) && has_claim(entry, borrower);
  });
}

bool Loans::can_spare(const Loss& loss, std::span<const Loss* const> earlier, std::size_t unit,
                      QueueId claimant) const {
  const auto keeps = [&](const Standing& standing, auto is_affected_by) {
    Amount left = standing.running - loss.amounts[unit];
    for (const Loss* each : earlier) left -= is_affected_by(each->holder) ? each->amounts[unit] : 0;
    return left >= standing.entitlement.ceiling;
  };
  if (loss.amounts[unit] == 0 || !keeps(holders_[loss.holder].own[unit], [&](QueueId id) { return id == loss.holder; }))
    return false;
  for (QueueId ancestor = loss.holder; !is_within(claimant, ancestor); ancestor = above(ancestor)) {
    if (!keeps(holders_[ancestor].whole[unit], [&](QueueId id) { return is_within(id, ancestor); })) return false;
  }
  return true;
}

}  // namespace stowage::host
