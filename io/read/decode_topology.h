// Decodes nested topology, and the annotations by which Kueue's and KAI's users ask for it. All throw FieldError.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "io/read/decode_record.h"
#include "model/change.h"

namespace stowage::io {

Topology decode_as(As<Topology>, Field object);

/// From the metadata of a pod or a template. `pod_set` names its pod set, unless the annotations put it in another.
std::optional<TopologyRequest> decode_topology_request(Field metadata, std::string_view pod_set);

// These add the request to the group that the pods name. If they name none, they may form a gang without one.
void add_topology_request(Field metadata, Pod& pod);
void add_topology_request(Field own_metadata, Field template_metadata, Workload& workload);

/// Whether the functions here look at it.
bool is_topology_annotation(std::string_view key);

/// Those of the object and its pod template that ask for something which `decoded` does not have.
std::vector<std::string_view> find_idle_topology_annotations(Field object, const Change& decoded);

}  // namespace stowage::io
