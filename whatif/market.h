// The nodes that may be added to a cluster, and their prices.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/node_pool.h"
#include "whatif/instance_types.h"
#include "whatif/node_factory.h"
#include "whatif/prices.h"

namespace stowage::whatif {

inline constexpr std::size_t kMostOffers = 500'000;

/// What the user says that there is to buy.
struct Supply {
  std::optional<Cluster> templates;  ///< The files of `--node-template`.
  std::vector<InstanceType> catalog;
  CatalogOptions options;
  /// Of templates and of the cluster's nodes. For a type that it lists, it also overrides the catalog.
  Prices prices;
  std::vector<NodePool> pools;  ///< If there are any, every new node is in one.
};

/// One template or instance type, in one zone and NodePool.
struct Offer {
  Node shape;
  std::string name;  ///< Unique, and fit to start the name of a node.
  std::string type;
  double price = 0;
  Resources capacity;  ///< What it counts toward its NodePool's limits.
  std::optional<std::size_t> pool;
  bool is_template = false;
};

class Market {
 public:
  /// The input and the factory must outlive it. Throws InputError if nothing is on offer, or a template has no price.
  Market(const Input& input, NodeFactory& factory, Supply supply, Warnings& warnings);

  const std::vector<Offer>& offers() const { return offers_; }
  const std::vector<NodePool>& pools() const { return supply_.pools; }
  bool is_priced_by_cpu() const { return supply_.catalog.empty() && supply_.prices.are_cpu(); }

  /// What is left under each of a pool's limits, if the cluster has these nodes.
  Amounts headroom(std::size_t pool, std::span<const Node> nodes) const;

  /// Finds out which DaemonSet pods these offers come with, so that `template_of` may be called for them.
  void prepare(std::span<const std::uint32_t> offers, Warnings& warnings);
  const NodeTemplate& template_of(std::uint32_t offer) const { return templates_.at(offer); }
  /// With its DaemonSet pods on it.
  NodeIndex add(std::uint32_t offer, const std::string& name, host::Trials& trials) {
    return factory_.add(template_of(offer), name, trials);
  }

 private:
  void check_pools(Warnings& warnings);
  std::vector<Offer> offers_of_templates(Warnings& warnings);
  std::vector<Offer> offers_of_catalog(Warnings& warnings) const;
  void offer_in_pool(std::span<const Offer> plain, std::size_t pool, Warnings& warnings);
  void complete_catalog_offers(Warnings& warnings);
  void name_offers();

  const Cluster& cluster_;
  NodeFactory& factory_;
  Supply supply_;
  std::vector<Offer> offers_;
  std::vector<Amounts> unseen_use_;  ///< By pool: what its status counts beyond the allocatable of its nodes.
  std::map<std::uint32_t, NodeTemplate> templates_;
};

/// Toward a NodePool's limit of that name.
std::int64_t use_of(const Resources& capacity, std::string_view limit);

}  // namespace stowage::whatif
