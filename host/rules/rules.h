#pragma once

#include "host/rules/devices/rule.h"
#include "host/rules/gpu_sharing/rule.h"
#include "host/rules/image_locality/rule.h"
#include "host/rules/inter_pod_affinity/rule.h"
#include "host/rules/node_ports/rule.h"
#include "host/rules/node_resources/rule.h"
#include "host/rules/node_selection/rule.h"
#include "host/rules/rule_set.h"
#include "host/rules/topology_spread/rule.h"
#include "host/rules/volumes/rule.h"

namespace stowage::host {

/// Every rule of the engine, in order of `Tier`.
using Rules = RuleSet<NodeSelection, NodePorts, NodeResources, GpuSharing, TopologySpread, InterPodAffinity, Volumes,
                      Devices, ImageLocality>;

}  // namespace stowage::host
