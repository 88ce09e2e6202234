// What a mix needs under a scheduler that takes the pods in order and fills all nodes evenly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "optimize/purchase.h"
#include "whatif/mix_runs.h"

namespace stowage::whatif {

/// When 90% of the queue has been placed, each node has about a tenth of its room left. Pods that come then and may use
/// only some nodes need ten times their requests there, or, if they keep to one a host, as many nodes of ten times
/// their size. Each run shows how much room the pods really found, which corrects the forecast in either direction.
///
/// A *seat* is room for one pod at the time when it comes. Counts of nodes are by bin.
class MixForecast {
 public:
  /// The problem must outlive it.
  explicit MixForecast(const MixProblem& problem);

  /// If so, no new node takes any pod, and nothing else may be called.
  bool is_empty() const { return groups_.empty(); }
  /// Of choices.
  std::span<const std::vector<std::uint32_t>> bins() const { return bins_; }
  const MixProblem::Choice& choice_of(std::size_t bin) const { return problem_.choices[bins_[bin].front()]; }
  std::vector<double> counts_in(const Mix& mix) const;

  /// `price_of_risk` is what it is worth to make success e times as likely.
  std::vector<optimize::Need> needs(double price_of_risk) const;
  /// Most pods find seats whatever is bought, and have no need in `needs`. This adds those that `counts` serves worst,
  /// and returns whether there were any.
  bool watch_short_waves(std::span<const double> counts);
  /// For each wave that spreads, and by bin: a node's share of the wave's seats, lessened if the wave has many to
  /// spare.
  std::vector<std::vector<double>> seats_to_spread(std::span<const double> counts) const;

  /// From a run of nodes of `bins`. `missing` is by kind: the pods that it leaves out and another mix does not.
  void learn(const MixRun& run, std::span<const double> missing);

 private:
  /// A mean in which the latest samples count most.
  struct Trend {
    void add(double sample, double weight);
    /// The fewer the samples, the nearer it is to `guess`.
    double beside(double guess) const;

    double mean = 0;
    double weights = 0;
  };

  /// By which a group's nodes exceed its requests for one resource. It leaves them emptier for the late waves.
  struct Slack {
    void move_to(double next, double smallest_node);

    double share = 0.03;
    double stride = 0.005;  ///< How far it may fall in the next mix. Negative if it fell in the last.
  };

  /// Kinds that the same NodePools admit, and that ask for the same resources.
  struct Group {
    /// Of its requests for one resource.
    double share_held(const Demand::Amounts& room, std::size_t dimension) const;

    std::vector<bool> bins;
    std::vector<bool> dimensions;
    Demand::Amounts requests;  ///< With those of the groups that can use no other bins.
    double pods = 0;           ///< Likewise.
    std::vector<Slack> slack;  ///< By dimension.
  };

  /// Bins that fill alike: they have the same room, and the same group is the largest that can use them.
  struct Shape {
    std::size_t group = 0;
    std::vector<Trend> uptake;  ///< By dimension: how full they get, against all nodes of the group.
  };

  /// Like pods that come together.
  struct Wave {
    bool is_watched() const { return !errors.empty(); }

    std::size_t range = 0;  ///< Its first, of the demand's.
    std::uint32_t kind = 0;
    double count = 0;
    std::vector<Demand::Amounts> before;  ///< By admission: the share of its pods' requests that has come already.
    std::vector<Trend> errors;            ///< By shape: the seats that it found on a node beyond `guess_seats`.
    Trend error;                          ///< The seats that it found in all beyond `seats_in`.
    Trend variance;                       ///< Of that.
  };

  /// A change of the slack.
  struct Nudge {
    std::size_t dimension = 0;
    double slack = 0;
  };

  std::size_t group_of(std::size_t bin) const { return shapes_[shape_of_[bin]].group; }
  void form_groups();
  void form_shapes();
  void form_waves();

  double share_drawn(const Group& group, std::size_t bin, std::size_t dimension) const;
  double share_on_own_nodes(const Group& group, std::size_t dimension) const;
  double most_seats(const Wave& wave, const Demand::Amounts& room) const;
  double guess_seats(const Wave& wave, std::size_t bin, Nudge nudge) const;
  double seats_on(const Wave& wave, std::size_t bin, Nudge nudge) const;
  /// With those on the cluster's own nodes.
  double seats_in(const Wave& wave, std::span<const double> counts) const;
  bool spreads(const Wave& wave) const;
  std::vector<Demand::Amounts> slopes_of(const Wave& wave) const;
  optimize::Need need_of(const Wave& wave, double price_of_risk) const;
  void add_needs_of(const Group& group, std::vector<optimize::Need>& needs) const;

  void learn_uptake(const MixRun& run);
  void learn_slack();
  void learn_seats(Wave& wave, std::span<const MixRun::AddedNode> nodes, std::span<const std::uint32_t> taken,
                   double missing);

  const MixProblem& problem_;
  std::vector<std::vector<std::uint32_t>> bins_;
  std::vector<std::size_t> bin_of_;  ///< By choice.
  std::vector<double> counts_;       ///< In the last mix that was run.
  std::vector<Group> groups_;
  std::vector<Shape> shapes_;
  std::vector<std::size_t> shape_of_;  ///< By bin.
  std::vector<Wave> waves_;
};

}  // namespace stowage::whatif
