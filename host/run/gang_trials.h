#pragma once

#include "host/run/explanation.h"
#include "host/run/sweeper.h"

namespace stowage::host {

/// Starts gangs: places their minimum, in one domain if they are held to one, or rolls everything back.
class GangTrials {
 public:
  GangTrials(RunState& state, Sweeper& sweeper, Window& window);

  /// Returns whether it has started. If not, nothing has changed.
  bool try_to_start(const Gang& gang);

  /// For a gang whose last trial failed.
  const Explanation& reason_of(const Gang& gang) const { return records_.at(&gang).reason; }

 private:
  struct Record {
    std::vector<Run> members;
    std::optional<std::size_t> failed_at_step;
    Explanation reason;
  };

  struct Room {
    std::int64_t members = 0;
    ValueId domain = 0;
  };

  bool try_domains(const Gang& gang, Record& record, std::span<const Run> waiting);
  std::vector<Room> rooms_by_domain(const Run& member, const LabelColumn& key) const;
  /// `reason` may be null.
  bool try_on_terms(const GangTerms& terms, std::span<const Run> waiting, Explanation* reason);

  RunState& state_;
  Sweeper& sweeper_;
  Window& window_;
  absl::flat_hash_map<const Gang*, Record> records_;
};

}  // namespace stowage::host
