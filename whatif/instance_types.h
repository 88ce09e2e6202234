// What a cloud sells, and the nodes that it makes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/cluster.h"
#include "model/errors.h"

namespace stowage::whatif {

inline constexpr std::string_view kCapacityTypeLabel = "karpenter.sh/capacity-type";
/// AWS has two names for a zone, and SkyPilot's catalog uses this one.
inline constexpr std::string_view kZoneIdLabel = "topology.k8s.aws/zone-id";

/// One row of a catalog. A row of a price list has only the first five members.
struct InstanceType {
  std::string name;
  std::string region;  ///< Empty for any.
  std::string zone;    ///< Likewise.
  std::optional<double> price;
  std::optional<double> spot_price;
  Amounts capacity;
  Amounts reserved;
  Labels labels;
  std::vector<Taint> taints;
};

/// How the rows of a catalog become nodes.
struct CatalogOptions {
  std::string region;         ///< Empty for that of the cluster's nodes, or the only one on offer.
  Amounts default_capacity;   ///< For the resources that a row does not give.
  Amounts reserved;           ///< Likewise. The next adds to it.
  Amounts reserved_permille;  ///< Of the capacity.
  bool allows_spot = false;   ///< Also where no NodePool asks for it.
};

Resources capacity_of(const InstanceType& type, const CatalogOptions& options);

/// Named after its type, with its capacity less what is reserved, and the labels that its cloud would give it.
Node make_node(const InstanceType& type, bool is_spot, const CatalogOptions& options);

// Each is empty if the node does not say.
std::string_view zone_of(const Node& node);
std::string_view region_of(const Node& node);
/// By its label, or else its name.
std::string_view instance_type_of(const Node& node);
bool is_spot(const Node& node);

}  // namespace stowage::whatif
