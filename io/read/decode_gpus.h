// The annotations and labels by which KAI, HAMi, Volcano and the FGD simulator share GPUs.
#pragma once

#include <memory>
#include <string_view>

#include "io/read/document.h"
#include "model/node.h"
#include "model/pod.h"

namespace stowage::io {

bool is_gpu_annotation(std::string_view key);

/// Sets the node's registered cards, and offers their memory and cores among its resources.
void decode_registered_gpus(Field metadata, Node& node);

/// `spec` must have its requests already. `metadata` is the pod's or the template's.
void decode_gpu_request(Field metadata, PodSpec& spec);

/// The same for a pod that is on a node. Returns the cards that it names, or null.
std::shared_ptr<const GpuShares> decode_gpus_of_bound_pod(Field metadata, const Labels& labels, PodSpec& spec);

}  // namespace stowage::io
