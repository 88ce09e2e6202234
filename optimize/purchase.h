// How many to buy of each thing so that some sums are large enough, at about the lowest cost.
#pragma once

#include <memory>
#include <span>
#include <vector>

class ClpSimplex;

namespace stowage::optimize {

struct Need {
  /// So much of the amount may be missed, at a price for each unit.
  struct Waiver {
    double amount = 0;
    double price = 0;
  };

  std::vector<double> yields;  ///< By thing.
  double amount = 0;           ///< A limit is a need whose yields and amount are negated.
  std::vector<Waiver> waivers;
};

/// Few needs bind, so the solver gets only those that a solution has failed. One that cannot be met is let go.
class Purchase {
 public:
  /// `costs` and `needs` must outlive it. To give up one of the things in `earlier` costs the share `inertia` of its
  /// price, so that a small gain does not upset a whole purchase.
  Purchase(std::span<const double> costs, std::span<const Need> needs, std::span<const double> earlier, double inertia);
  ~Purchase();

  /// By thing. They are fractions at first.
  const std::vector<double>& counts() const { return counts_; }
  /// Rounds one count after another, and lets the rest make up for it.
  void make_whole();

 private:
  void solve();
  bool add_failed_needs();
  void add_waiver(Need::Waiver scaled);

  std::span<const double> costs_;
  std::span<const Need> needs_;
  std::unique_ptr<ClpSimplex> solver_;
  double unit_ = 1e-300;  ///< Of the solver's costs.
  std::vector<bool> is_added_;
  std::vector<double> counts_;
};

}  // namespace stowage::optimize
