#pragma once

#include <cstdint>

#include "simulate/fair_share.h"
#include "simulate/room.h"
#include "simulate/roster.h"
#include "simulate/simulate.h"

namespace stowage::simulate {

/// Charges running jobs to their users or queues. Without fair share there is one account, which stays empty.
class Accounts {
 public:
  /// `roster` and `needs` must outlive it.
  Accounts(const Roster& roster, const Needs& needs, const Options& options);

  const DecayedUsage& usage() const { return usage_; }
  std::uint32_t of(JobId id) const;

  /// The job starts or, with a negative sign, stops. It is charged its largest share of any of the cluster's resources.
  void charge(JobId id, int sign);
  void advance_by(Time seconds) { usage_.advance_by(seconds); }

 private:
  const Roster& roster_;
  const Needs& needs_;
  FairShare fair_share_;
  DecayedUsage usage_;
  Load capacity_;
};

}  // namespace stowage::simulate
