#pragma once

#include "controlplane/quota_tree.h"
#include "host/policy/meters.h"

namespace stowage::host {

/// Each holder's grants, from round to round. It sets the caps that accounts are held to.
class Quotas {
 public:
  using Holding = std::pair<QueueId, std::string_view>;  ///< A holder and a unit.

  /// The arguments must outlive it.
  Quotas(const Policy& policy, const std::vector<Node>& nodes, Accounts& accounts, const Meters& meters);

  void add_demand(const Account& account, std::int64_t pods);
  /// Once the demand is complete.
  void grant();
  bool has_rounds_left() const;
  /// Whether the holder has a whole slot that it does not use.
  bool leaves_idle(QueueId holder) const;
  bool uses_nothing(QueueId holder) const;
  /// Divides again as if these holders wanted only what they use of these units. Changes nothing, and returns false,
  /// unless that gives more to some other.
  bool lend_what_is_left(std::span<const Holding> holdings);
  /// Whether the pod asks for a unit that its holder has lent out. The caps stay as they were, for reasons and
  /// bookings.
  bool has_forfeited(const Account& account) const;

  Grants grants() const;
  /// With the queue's descendants.
  double entitlement(QueueId holder, std::string_view resource) const;
  /// By queue, before anything was lent again.
  std::span<const QuotaAward> first_awards(std::string_view resource) const {
    return std::ranges::find(pools_, resource, &Pool::resource)->first_awards;
  }

 private:
  struct Pool {
    std::string_view resource;
    std::int64_t unit = 1;
    Amount slots = 0;
    std::vector<Amount> demands;     ///< By holder, and not in slots.
    std::vector<bool> is_forfeited;  ///< By holder.
    std::vector<QuotaAward> awards;
    std::vector<QuotaAward> first_awards;

    Amount slots_for(Amount amount) const { return (amount + unit - 1) / unit; }
  };

  Amount slots_used(const Pool& pool, QueueId holder) const;
  std::vector<QuotaAward> divide(const Pool& pool) const;
  void set_caps();

  const Policy& policy_;
  Accounts& accounts_;
  const Meters& meters_;
  std::vector<QueueId> holders_;
  std::vector<Pool> pools_;

  int round_ = 1;
};

}  // namespace stowage::host
