#pragma once

#include "host/session/session.h"
#include "kube/elector.h"
#include "kube/outbox.h"

namespace stowage::kube {

struct LiveOptions {
  std::vector<Profile> profiles;
  host::SessionOptions engine;
  OutboxLimits limits;
  LeaseOptions lease;
  bool elects_leader = true;
  bool is_dry_run = false;
  bool reclaims = false;

  /// A watch that has gone silent shows only by not ending on time.
  std::chrono::seconds watch_length() const { return std::min<std::chrono::seconds>(2 * lease.length, 30s); }
};

}  // namespace stowage::kube
