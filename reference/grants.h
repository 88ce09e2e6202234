#pragma once

#include <set>

#include "controlplane/quota_tree.h"
#include "reference/state.h"

namespace stowage::reference {

/// A queue that holds a quota, and one of the policy's units.
using Holding = std::pair<QueueId, std::string_view>;

/// The division of the pool among the queues, from round to round. It is empty unless some queue has a quota.
class QueueGrants {
 public:
  /// `state` must outlive it, and have only its bound pods so far.
  explicit QueueGrants(const State& state);

  Grants grants() const;
  /// What pods are held to. These are the grants, but that a queue keeps its figure when it lends the rest out.
  const Grants& limits() const { return limits_; }
  double entitlement(QueueId holder, std::string_view resource) const;
  /// Before anything was lent again.
  const QuotaAward& first_award(QueueId holder, std::string_view unit) const {
    return first_awards_.at({holder, unit});
  }

  /// One for each unit that the pod requests.
  std::vector<Holding> holdings_of(const Pod& pod) const;
  /// Whether the pod requests a unit that its queue has lent out.
  bool has_forfeited(const Pod& pod) const;
  bool has_idle_slot(QueueId holder) const;
  bool uses_nothing(QueueId holder) const;

  bool has_rounds_left() const;
  /// Divides the pool again as if these wanted no more than they use. Unless some other queue then gets more, it
  /// changes nothing and returns false.
  bool lend(std::set<Holding> forfeited);

 private:
  using Awards = std::map<Holding, QuotaAward>;

  std::int64_t slot_size(std::string_view resource) const { return policy_->settings().units.find(resource)->second; }
  Amount in_slots(Amount amount, std::string_view resource) const;
  Amount slots_used(const Holding& holding) const;
  Awards divide(const std::set<Holding>& forfeited) const;
  void begin_round(Awards awards);

  const State& state_;
  const Policy* policy_ = state_.backlog.policy();
  std::map<Holding, Amount> demands_;
  std::set<Holding> forfeited_;
  Awards awards_;
  Awards first_awards_;
  Grants limits_;
  int rounds_ = 0;
};

}  // namespace stowage::reference
