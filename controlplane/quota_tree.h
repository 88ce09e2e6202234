// Divides one resource over a tree of quotas, as HTCondor's negotiator does but in exact fractions.
#pragma once

#include <span>

#include "model/policy.h"

namespace stowage {

/// "0.25", "2.5e-1" or "1/4" in lowest terms. Nothing unless it is such a number from 0 to 1.
std::optional<std::string> parse_share(std::string_view text);

/// What one queue's own pods ask for, in slots. Those of a queue without a share or a quota count with its holder.
struct QuotaClaim {
  Amount demand = 0;
  Amount kept = 0;  ///< Granted in an earlier round and used, so that it cannot be taken back.
};

/// An exact fraction, between whole amounts in the units of `Resources`.
struct Entitlement {
  Amount floor = 0;
  Amount ceiling = 0;
};

struct QuotaAward {
  double entitlement = 0;  ///< With its descendants'. Only for reports.
  Amount grant = 0;        ///< For its own pods.
  Entitlement own;         ///< For its own pods.
  Entitlement whole;       ///< With its descendants'.
};

/// By queue. `pool` is in slots.
std::vector<QuotaAward> divide_pool(const Policy& policy, std::string_view resource, Amount pool,
                                    std::span<const QuotaClaim> claims);

}  // namespace stowage
