#include "model/replicas.h"

namespace stowage {

std::string Replicas::name(std::uint32_t replica, const std::vector<Node>& nodes) const {
  if (names != nullptr) return names[replica];
  if (!pinned_to.empty()) return pod->name + '-' + nodes[pinned_to[replica]].name;
  if (first_ordinal) return pod->name + '-' + std::to_string(*first_ordinal + replica);
  return pod->name;
}

std::string Replicas::qualified_name(std::uint32_t replica, const std::vector<Node>& nodes) const {
  return pod->ns + '/' + name(replica, nodes);
}

std::string Replicas::describe(const std::vector<Node>& nodes) const {
  return qualified_name(0, nodes) + (count > 1 ? " to " + name(count - 1, nodes) : "");
}

Pod Replicas::spell_out(std::uint32_t replica, const std::vector<Node>& nodes) const {
  Pod one = *pod;
  one.name = name(replica, nodes);
  if (!pinned_to.empty()) {
    auto spec = std::make_shared<PodSpec>(*pod->spec);
    spec->node_affinity.required = {NodeAffinity::pin_to(nodes[pinned_to[replica]].name)};
    one.spec = std::move(spec);
  }
  return one;
}

}  // namespace stowage
