#include "model/pod.h"

#include <tuple>

namespace stowage {

bool are_scheduled_alike(const Pod& a, const Pod& b) {
  const auto contents = [](const Pod& pod) {
    return std::tie(pod.labels, *pod.spec, pod.owner, pod.node_name, pod.created, pod.finished, pod.terminating,
                    pod.started, pod.is_static, pod.run_seconds, pod.reserves, pod.awaits_admission);
  };
  const auto same = [](const auto& x, const auto& y) { return x && y ? *x == *y : x == y; };
  const auto runtime_class = [](const Pod& pod) { return pod.draft ? pod.draft->runtime_class : ""; };
  return contents(a) == contents(b) && same(a.volumes, b.volumes) && same(a.resource_claims, b.resource_claims) &&
         same(a.group, b.group) && runtime_class(a) == runtime_class(b);
}

}  // namespace stowage
