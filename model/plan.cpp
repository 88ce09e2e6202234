#include "model/plan.h"

#include "model/stable_hash.h"

namespace stowage {

std::uint64_t digest(const Backlog& backlog, const Plan& plan) {
  std::uint64_t hash = 0;
  for (PodIndex pod = 0; pod < plan.size(); ++pod) {
    hash = stable_hash(backlog.qualified_name(pod), hash);
    hash = stable_hash(plan.is_placed(pod) ? backlog.nodes()[plan.node(pod)].name : plan.reason(pod), hash);
  }
  return hash;
}

}  // namespace stowage
