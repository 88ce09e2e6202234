// The entry point for a cluster that stays in memory and changes.
#pragma once

#include "host/session/batch.h"
#include "host/session/store.h"
#include "model/stored_result.h"

namespace stowage::host {

using SessionOptions = DriverOptions;

struct NamedRanking {
  std::vector<std::pair<std::string, std::int64_t>> best;  ///< Nodes and their scores.
  std::int64_t feasible_nodes = 0;
  std::optional<Explanation> reason;
};

/// Whatever has come before, `place` decides as `host::place` would on the resulting cluster. A call that throws
/// InputError or DeviceError has changed nothing. One thread at a time may call.
class Session {
 public:
  /// Throws DeviceError if `kCuda` is asked for and there is no GPU.
  Session(const SessionOptions& options, std::vector<Profile> profiles)
      : driver_(options, Driver::Use::kSession), store_(std::move(profiles), driver_) {}

  /// In order. With `to_follow`, only if `place` would then accept that.
  void apply(std::vector<Change> changes, Warnings& warnings, const Batch* to_follow = nullptr);

  /// A pod of the batch that is on a node already is answered with that node. Those placed are assumed to be there, and
  /// their victims to have gone.
  StoredResult place(Batch batch, Warnings& warnings);

  NamedRanking rank(const Pod& pod, std::size_t most, Warnings& warnings);

  /// Takes back assumed placements, and returns how many. Warns of the other names.
  std::size_t release(const std::vector<std::string>& pods, Warnings& warnings);

  /// Keeps a new allocation's devices taken, whatever becomes of its pods, until the hold is dropped.
  void hold_devices(const ClaimAllocation& claim) { store_.assumed_devices().assume({&claim, 1}, '/' + claim.claim); }
  void drop_hold_on_devices(const std::string& claim) { store_.assumed_devices().release('/' + claim); }

  /// The assumed placements, oldest first.
  StoredResult unconfirmed() const;

  const Store& store() const { return store_; }
  const Driver& driver() const { return driver_; }

 private:
  class Round;

  /// Of `batch` it reads only the options.
  Backlog backlog_of(std::vector<Replicas> pending, const Batch& batch, Warnings& warnings) const;
  void require_sound_policy(const std::vector<Change>& changes, const Batch& batch) const;
  std::optional<Time> latest_start() const;
  void warn_of_pods_outside(const Policy& policy, Warnings& warnings) const;
  void add_caveats(const Backlog& backlog, const Plan& plan, Warnings& warnings) const;

  Driver driver_;
  Store store_;
};

}  // namespace stowage::host
