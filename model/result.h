// What a run has decided, as every output format, the stream and the library read it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include <absl/functional/function_ref.h>

#include "model/names.h"
#include "model/plan.h"
#include "stowage/policy_report.h"

namespace stowage {

/// Where one pod goes, or why it goes nowhere. `pod` is valid only while the decision is being visited, and the rest as
/// long as the result.
struct Decision {
  std::string_view pod;                          ///< NAMESPACE/NAME.
  std::string_view node;                         ///< Empty if the pod is not placed.
  const Explanation* reason = nullptr;           ///< Null if it is.
  const Prerequisites* prerequisites = nullptr;  ///< Null if it has none.
  bool was_placed_before = false;                ///< A pod of this name was on this node already.
  bool is_ousted = false;                        ///< It is the victim of a later pod of the same run.

  bool is_placed() const { return reason == nullptr; }
  std::string_view ns() const { return namespace_in(pod); }
  std::string_view name() const { return name_in(pod); }
  std::span<const std::string> victims() const {
    return prerequisites != nullptr ? prerequisites->victims : std::span<const std::string>();
  }
  std::span<const ClaimBinding> claims() const {
    return prerequisites != nullptr ? prerequisites->claims : std::span<const ClaimBinding>();
  }
  std::span<const ClaimAllocation> devices() const {
    return prerequisites != nullptr ? prerequisites->devices : std::span<const ClaimAllocation>();
  }
  /// Null unless it gets shares of cards.
  const GpuShares* gpus() const { return prerequisites != nullptr ? prerequisites->gpus.get() : nullptr; }
  std::span<const std::string> deallocated() const {
    return prerequisites != nullptr ? prerequisites->deallocated : std::span<const std::string>();
  }
};

/// A `PlanResult` reads a plan in place, and a `StoredResult` outlives it.
class Result {
 public:
  using Visit = absl::FunctionRef<void(const Decision&)>;

  struct Summary {
    std::size_t pods = 0;
    std::size_t placed = 0;
    std::size_t victims = 0;
    std::shared_ptr<const PolicyReport> policy_report;  ///< Null if the cluster has no policy.
    std::optional<Optimization> optimization;

    std::size_t unplaced() const { return pods - placed; }
  };

  const Summary& summary() const { return summary_; }
  /// The pods that were not queued, then the others in queue order.
  virtual void for_each(Visit visit) const = 0;

 protected:
  Result() = default;
  Result(const Result&) = default;
  Result& operator=(const Result&) = default;
  ~Result() = default;

  Summary summary_;
};

}  // namespace stowage
