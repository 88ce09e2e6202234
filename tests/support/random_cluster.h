#pragma once

#include "tests/support/placing.h"

namespace stowage::test {

struct Size {
  int nodes = 20;
  int workloads = 10;
  int most_replicas = 12;
  bool has_policy = false;
  bool has_devices = false;  ///< Otherwise a few clusters have them.
  bool shares_gpus = false;  ///< Likewise.
};

/// A cluster and its profiles with every rule mixed in. Each seed leans on some rules and leaves out others, since with
/// all of them at once hardly a pod would fit.
Scenario random_scenario(std::uint64_t seed, Size size);

/// Windows, shortlists, caches and thresholds that are mostly too small for the cluster.
host::Tuning random_tuning(std::uint64_t seed);

}  // namespace stowage::test
