// What the objects of dynamic resource allocation mean for each other.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "model/catalog.h"

namespace stowage {

/// The class whose `extendedResourceName` this is, or null. Of several, the newest counts, and then the first by name.
const DeviceClass* class_of_resource(std::string_view resource, const Catalog& catalog);

/// Whether the node provides the resource through a DeviceClass, since it does not list it as allocatable.
inline bool is_left_to_devices(std::string_view resource, const Node& node, const Catalog& catalog) {
  return class_of_resource(resource, catalog) != nullptr && !node.allocatable.lists(resource);
}

/// By driver, pool and name, which is the order of a search.
std::vector<const ResourceSlice*> slices_in_order(const Catalog& catalog);

/// Where a device of `own` finds a counter set: in its own slice or, as from Kubernetes 1.35, in another of the pool's
/// generation. Null if none has it.
const ResourceSlice* slice_with_counters(const std::string& set, const ResourceSlice& own,
                                         std::span<const ResourceSlice* const> of_pool);

/// Its own, and those of the DeviceTaintRules.
std::vector<Taint> taints_of(const Device& device, const ResourceSlice& slice, const Catalog& catalog);

}  // namespace stowage
