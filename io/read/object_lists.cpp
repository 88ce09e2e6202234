#include "io/read/object_lists.h"

#include <algorithm>
#include <iterator>

#include "io/read/prefault.h"

namespace stowage::io {
namespace {

/// Replicas follow each other in a dump, and one spec for all of them halves the memory. False if nothing changed.
bool share_with(const Pod& previous, Pod& pod) {
  const auto share = [](const auto& earlier, auto& own) {
    if (!earlier || !own || earlier == own || *earlier != *own) return false;
    own = earlier;
    return true;
  };
  const bool shares_spec = share(previous.spec, pod.spec);
  return share(previous.draft, pod.draft) || shares_spec;
}

template <class Object>
void concatenate(std::vector<Object> ObjectLists::*list, std::span<ObjectLists> others, ObjectLists& whole) {
  std::vector<Object>& all = whole.*list;
  std::size_t count = all.size();
  for (const ObjectLists& other : others) count += (other.*list).size();
  if (count > all.capacity()) {
    all.reserve(std::max(count, 2 * all.size()));
    prefault(all.data(), count * sizeof(Object));
  }
  for (ObjectLists& other : others) {
    std::vector<Object> part = std::move(other.*list);
    std::ranges::move(part, std::back_inserter(all));
  }
}

}  // namespace

bool ObjectLists::take(Change& object) {
  if (auto* pod = std::get_if<Pod>(&object)) {
    if (!pods.empty()) share_with(pods.back(), *pod);
    pods.push_back(std::move(*pod));
  } else if (auto* node = std::get_if<Node>(&object)) {
    nodes.push_back(std::move(*node));
  } else if (auto* workload = std::get_if<Workload>(&object)) {
    workloads.push_back(std::move(*workload));
  } else if (auto* service = std::get_if<Service>(&object)) {
    services.push_back(std::move(*service));
  } else {
    return false;
  }
  return true;
}

void ObjectLists::append(std::span<ObjectLists> others) {
  const Pod* previous = pods.empty() ? nullptr : &pods.back();
  for (ObjectLists& other : others) {
    for (Pod& pod : other.pods) {
      if (previous == nullptr || !share_with(*previous, pod)) break;
      previous = &pod;
    }
    if (!other.pods.empty()) previous = &other.pods.back();
  }
  concatenate(&ObjectLists::nodes, others, *this);
  concatenate(&ObjectLists::pods, others, *this);
  concatenate(&ObjectLists::workloads, others, *this);
  concatenate(&ObjectLists::services, others, *this);
  concatenate(&ObjectLists::custom_objects, others, *this);
}

void ObjectLists::shrink_to_fit() {
  nodes.shrink_to_fit();
  pods.shrink_to_fit();
  workloads.shrink_to_fit();
  services.shrink_to_fit();
}

}  // namespace stowage::io
