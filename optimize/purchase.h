// How many to buy of each thing so that some sums are large enough, at about the lowest cost.
#pragma once

#include <memory>
#include <span>
#include <vector>

class ClpSimplex;

namespace stowage::optimize {

struct Need {
  std::vector<double> yields;  ///< By thing.
  double amount = 0;           ///< A limit is a need whose yields and amount are negated.
};

/// Few needs bind, so the solver gets only those that a solution has failed. One that cannot be met is let go.
class Purchase {
 public:
  /// The arguments must outlive it.
  Purchase(std::span<const double> costs, std::span<const Need> needs);
  ~Purchase();

  /// By thing. They are fractions at first.
  const std::vector<double>& counts() const { return counts_; }
  /// Rounds one count after another, and lets the rest make up for it.
  void make_whole();

 private:
  void solve();
  bool add_failed_needs();

  std::span<const double> costs_;
  std::span<const Need> needs_;
  std::unique_ptr<ClpSimplex> solver_;
  double unit_ = 1e-300;  ///< Of the solver's costs.
  std::vector<bool> is_added_;
  std::vector<double> counts_;
};

}  // namespace stowage::optimize
