#include "whatif/market.h"

#include <algorithm>
#include <set>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "whatif/seeds.h"

namespace stowage::whatif {
namespace {

std::int64_t use_in_pool(std::span<const Node> nodes, const NodePool& pool, std::string_view limit) {
  Thousandths used = 0;
  for (const Node& node : nodes) {
    const std::string* name = node.labels.find(kNodePoolLabel);
    if (name != nullptr && *name == pool.key) used += use_of(node.allocatable, limit);
  }
  return to_thousandths(used);
}

std::set<std::string> values_among(std::span<const Node> nodes, std::string_view (*value_of)(const Node&)) {
  std::set<std::string> values;
  for (const Node& node : nodes) values.emplace(value_of(node));
  values.erase("");
  return values;
}

/// Whether the label describes the machine, so that a NodePool can only choose by it, and not set it.
bool is_set_by_cloud(std::string_view key) {
  const std::string_view domain = key.substr(0, key.find('/'));
  return domain.starts_with("karpenter.k8s.") || domain == "karpenter.azure.com" || domain == "eks.amazonaws.com" ||
         domain == "topology.k8s.aws" || domain == "node.kubernetes.io";
}

/// The other labels for a zone that the cluster's nodes and volumes go by, such as topology.gke.io/zone.
std::set<std::string> zone_labels_in(const Cluster& cluster) {
  std::set<std::string> keys;
  const auto note = [&](const std::string& key) {
    if (key == kBetaZoneLabel || (key.starts_with("topology.") && key.ends_with("/zone"))) keys.insert(key);
  };
  const auto note_terms = [&](const std::vector<NodeSelectorTerm>& terms) {
    for (const NodeSelectorTerm& term : terms) {
      for (const Requirement& each : term.labels) note(each.key);
    }
  };
  for (const Node& node : cluster.nodes) {
    for (const auto& label : node.labels) note(label.first);
  }
  cluster.catalog.for_each<Volume>([&](const Volume& each) { note_terms(each.affinity); });
  cluster.catalog.for_each<StorageClass>([&](const StorageClass& each) { note_terms(each.allowed_topologies); });
  return keys;
}

void require_room_for_offers(std::size_t count) {
  if (count > kMostOffers) {
    throw InputError(
        "the instance types, zones and NodePools combine in more than the limit of 500,000 ways; give --region, or "
        "a shorter catalog");
  }
}

/// An offer that lacks the label becomes one for each value.
template <class Values>
void branch_on(std::string_view key, const Values& values, std::vector<Offer>& offers) {
  if (values.empty()) return;
  for (Offer& offer : std::exchange(offers, {})) {
    if (offer.shape.labels.contains(key)) {
      offers.push_back(std::move(offer));
      continue;
    }
    require_room_for_offers(offers.size() + values.size());
    for (const std::string& value : values) offers.emplace_back(offer).shape.labels.set(key, value);
  }
}

/// With the pool's labels and taints, unless it has other values for them.
std::optional<Offer> as_member(const Offer& plain, const NodePool& pool) {
  const auto contradicts = [&](std::string_view key, const std::string& value) {
    const std::string* own = plain.shape.labels.find(key);
    return own != nullptr && *own != value;
  };
  const auto rules_out = [&](const Requirement& each) {
    return plain.shape.labels.contains(each.key) && !each.matches(plain.shape.labels);
  };
  if (contradicts(kNodePoolLabel, pool.key) || std::ranges::any_of(pool.requirements, rules_out) ||
      std::ranges::any_of(pool.labels, [&](const auto& each) { return contradicts(each.first, each.second); }))
    return std::nullopt;
  Offer offer = plain;
  for (const auto& [key, value] : pool.labels) offer.shape.labels.set(key, value);
  offer.shape.labels.set(kNodePoolLabel, pool.key);
  for (const Taint& taint : pool.taints) {
    if (std::ranges::count(offer.shape.taints, taint) == 0) offer.shape.taints.push_back(taint);
  }
  return offer;
}

}  // namespace

std::int64_t use_of(const Resources& capacity, std::string_view limit) {
  return limit == NodePool::kNodes ? 1 : capacity.amount(limit);
}

Market::Market(const Input& input, NodeFactory& factory, Supply supply, Warnings& warnings)
    : cluster_(input.cluster), factory_(factory), supply_(std::move(supply)) {
  const bool has_pools = !pools().empty();
  check_pools(warnings);
  std::vector<Offer> plain = offers_of_catalog(warnings);
  std::ranges::move(offers_of_templates(warnings), std::back_inserter(plain));
  for (std::size_t pool = 0; pool < pools().size(); ++pool) offer_in_pool(plain, pool, warnings);
  if (!has_pools) offers_ = std::move(plain);
  if (offers_.empty()) {
    throw InputError(has_pools ? "no NodePool of the input that can grow allows any of the templates or instance types"
                               : "the catalog has only spot prices; --spot allows spot nodes");
  }
  complete_catalog_offers(warnings);
  for (const Node& shape : supply_.templates ? std::span(supply_.templates->nodes) : std::span<Node>()) {
    if (std::ranges::none_of(offers_, [&](const Offer& each) { return each.is_template && each.type == shape.name; }))
      warnings.inform("these templates are not used, since no NodePool allows them", shape.name);
  }
  name_offers();
}

void Market::check_pools(Warnings& warnings) {
  std::ranges::sort(supply_.pools, {}, &NodePool::key);
  std::erase_if(supply_.pools, [&](const NodePool& pool) {
    if (pool.is_static)
      warnings.add("no nodes are added to these NodePools, whose replicas are not honoured", pool.key);
    return pool.is_static || pool.terminating;
  });
  for (const NodePool& pool : pools()) {
    for (const std::string& field : pool.unhonoured_fields)
      warnings.add("these fields of NodePools are not honoured", pool.key + ' ' + field);
    if (!pool.node_class.empty() && !supply_.catalog.empty()) {
      warnings.inform(
          "the node classes of these NodePools are not read, so the catalog and the flags must give their zones, "
          "disks, maxPods and reserved resources",
          pool.key);
    }
    Amounts& unseen = unseen_use_.emplace_back();
    for (const auto& [name, used] : pool.used)
      unseen[name] = std::max<std::int64_t>(0, used - use_in_pool(cluster_.nodes, pool, name));
  }
}

std::vector<Offer> Market::offers_of_templates(Warnings& warnings) {
  std::vector<Offer> offers;
  if (!supply_.templates) return offers;
  if (!supply_.catalog.empty() && supply_.prices.are_cpu())
    throw InputError("--node-template beside --catalog needs --prices for the templates");
  for (const NodeTemplate& each : factory_.read(*supply_.templates, warnings)) {
    offers.push_back({.shape = each.shape,
                      .type = each.shape.name,
                      .price = supply_.prices.of(each.shape),
                      .capacity = each.shape.allocatable,
                      .is_template = true});
  }
  return offers;
}

std::vector<Offer> Market::offers_of_catalog(Warnings& warnings) const {
  const CatalogOptions& options = supply_.options;
  const std::set<std::string> regions =
      options.region.empty() ? values_among(cluster_.nodes, region_of) : std::set{options.region};
  std::map<std::string, std::string> zones_by_id;
  for (const Node& node : cluster_.nodes) {
    if (const std::string* id = node.labels.find(kZoneIdLabel)) zones_by_id[*id] = zone_of(node);
  }
  std::vector<Offer> offers;
  bool has_rows = false;
  bool reserves = !options.reserved.empty() || !options.reserved_permille.empty();
  for (InstanceType type : supply_.catalog) {
    if (!type.region.empty() && !regions.empty() && !regions.contains(type.region)) continue;
    has_rows = true;
    reserves |= !type.reserved.empty();
    if (regions.size() == 1) type.region = *regions.begin();
    if (const auto zone = zones_by_id.find(type.zone); zone != zones_by_id.end())
      type.labels.set(kZoneIdLabel, std::exchange(type.zone, zone->second));
    for (const bool spot : {false, true}) {
      const std::optional<double> price = spot ? type.spot_price : type.price;
      if (!price || (spot && !options.allows_spot && pools().empty())) continue;
      offers.push_back({make_node(type, spot, options), "", type.name, *price, capacity_of(type, options)});
    }
  }
  if (!has_rows && !supply_.catalog.empty())
    throw InputError(printable(fmt::format("--catalog: has no row for the region {}", fmt::join(regions, ", "))));
  if (has_rows && !reserves)
    warnings.inform("pods may use all of an instance type's cpu and memory; --reserved sets some aside for the system");
  return offers;
}

void Market::offer_in_pool(std::span<const Offer> plain, std::size_t pool, Warnings& warnings) {
  const NodePool& rules = pools()[pool];
  const bool allows_spot =
      supply_.options.allows_spot || std::ranges::count(rules.requirements, kCapacityTypeLabel, &Requirement::key) > 0;
  std::vector<Offer> members;
  for (const Offer& each : plain) {
    if (!each.is_template && is_spot(each.shape) && !allows_spot) continue;
    if (std::optional<Offer> member = as_member(each, rules)) members.emplace_back(*std::move(member)).pool = pool;
  }
  for (const Requirement& rule : rules.requirements) {
    const auto has_label = [&](const Offer& each) { return each.shape.labels.contains(rule.key); };
    const bool is_unknown = is_set_by_cloud(rule.key) && std::ranges::none_of(plain, has_label);
    if (rule.op == Operator::kIn && !is_set_by_cloud(rule.key)) branch_on(rule.key, rule.values, members);
    if (rule.key == kZoneLabel) branch_on(kZoneLabel, values_among(cluster_.nodes, zone_of), members);
    const bool needs_a_value = !rule.admits(nullptr) && !is_set_by_cloud(rule.key) && !members.empty();
    if (is_unknown || (needs_a_value && std::ranges::none_of(members, has_label))) {
      warnings.add("these requirements of NodePools are not honoured, since no template or instance type has the label",
                   rules.key + ' ' + rule.key);
    } else {
      std::erase_if(members, [&](const Offer& each) { return !rule.matches(each.shape.labels); });
    }
  }
  if (members.empty()) warnings.inform("these NodePools allow none of the templates or instance types", rules.key);
  require_room_for_offers(offers_.size() + members.size());
  std::ranges::move(members, std::back_inserter(offers_));
}

/// Gives them their zones and their final prices, and holds them to one region.
void Market::complete_catalog_offers(Warnings& warnings) {
  const auto templates = std::ranges::stable_partition(offers_, [](const Offer& each) { return !each.is_template; });
  const std::vector<Offer> of_templates(templates.begin(), templates.end());
  offers_.erase(templates.begin(), templates.end());
  const std::set<std::string> own_zones = values_among(cluster_.nodes, zone_of);
  branch_on(kZoneLabel, own_zones, offers_);
  const std::set<std::string> zone_labels = zone_labels_in(cluster_);
  std::set<std::string> regions;
  std::set<std::string> own_regions;
  for (Offer& offer : offers_) {
    const std::string zone(zone_of(offer.shape));
    for (const std::string& key : zone_labels) {
      if (!zone.empty()) offer.shape.labels.set(key, zone);
    }
    if (supply_.prices.lists(offer.type)) offer.price = supply_.prices.of(offer.shape);
    regions.emplace(region_of(offer.shape));
    if (own_zones.contains(zone)) own_regions.emplace(region_of(offer.shape));
  }
  if (own_regions.empty() && !own_zones.empty() && !offers_.empty())
    warnings.inform("the catalog has none of the zones of the cluster's nodes; are they named otherwise there?");
  if (!own_regions.empty()) regions = own_regions;
  regions.erase("");
  if (regions.size() > 1 && values_among(cluster_.nodes, region_of).empty()) {
    throw InputError(fmt::format("--catalog: has {} regions, such as {}; choose one with --region", regions.size(),
                                 in_quotes(*regions.begin())));
  }
  regions.emplace();
  std::erase_if(offers_, [&](const Offer& each) { return !regions.contains(std::string(region_of(each.shape))); });
  offers_.insert(offers_.end(), of_templates.begin(), of_templates.end());
}

void Market::name_offers() {
  absl::flat_hash_set<std::string> taken;
  for (Offer& offer : offers_) {
    std::string stem = offer.type;
    if (!offer.is_template) {
      for (const std::string_view part : {zone_of(offer.shape), std::string_view(is_spot(offer.shape) ? "spot" : "")})
        stem.append(part.empty() ? "" : "-").append(part);
    }
    if (offer.pool) stem += '-' + pools()[*offer.pool].key;
    constexpr std::size_t kLongestStem = 44;  // A hostname label has at most 63 characters.
    stem = absl::AsciiStrToLower(stem.substr(0, kLongestStem));
    std::ranges::replace_if(
        stem, [](unsigned char c) { return !absl::ascii_isalnum(c); }, '-');
    offer.name = taken.contains(stem) ? fmt::format("{}-{:x}", stem, taken.size()) : stem;
    while (!taken.insert(offer.name).second) offer.name += 'x';
    if (!offer.is_template) offer.shape.name = offer.name;
  }
}

Amounts Market::headroom(std::size_t pool, std::span<const Node> nodes) const {
  Amounts left = pools()[pool].limits;
  for (auto& [name, amount] : left) {
    const Thousandths unseen = unseen_use_[pool].contains(name) ? unseen_use_[pool].at(name) : 0;
    amount = to_thousandths(std::max<Thousandths>(0, amount - unseen - use_in_pool(nodes, pools()[pool], name)));
  }
  return left;
}

void Market::prepare(std::span<const std::uint32_t> offers, Warnings& warnings) {
  Cluster files = supply_.templates.value_or(Cluster());
  files.nodes.clear();
  files.workloads.clear();
  std::vector<std::uint32_t> wanted;
  std::set<std::string_view> names;
  for (const std::uint32_t offer : offers) {
    if (templates_.contains(offer)) continue;
    wanted.push_back(offer);
    files.nodes.push_back(offers_[offer].shape);
    names.insert(offers_[offer].shape.name);
  }
  if (wanted.empty()) return;
  std::erase_if(files.pods, [&](const Pod& pod) { return !names.contains(pod.node_name); });
  Warnings all;
  std::vector<NodeTemplate> made = factory_.read(files, all);
  for (std::size_t i = 0; i < wanted.size(); ++i) templates_.emplace(wanted[i], std::move(made[i]));
  Warnings grave;  // The others are about each shape, and few shapes are bought.
  for (const Warning& each : all.list()) {
    if (all.sort_of(each.message) == Warnings::Sort::kNotModelled) grave.add_from(all, each);
  }
  add_new_warnings(grave, warnings);
}

}  // namespace stowage::whatif
