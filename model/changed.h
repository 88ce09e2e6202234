#pragma once

namespace stowage {

/// The sorts of change to a cluster that can let a waiting pod fit, as bits.
struct Changed {
  enum Sort : unsigned {
    kNothing = 0,
    kNodes = 1,
    kRoom = 2,    ///< A pod has left its node, or shrunk.
    kCounts = 4,  ///< Selectors may match other pods than before.
    kStorage = 8,
    kOwners = 16,
    kDefinitions = 32,  ///< Of gangs, priorities or policy.
    kDevices = 64,
  };
};

}  // namespace stowage
