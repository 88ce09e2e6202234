#include "whatif/prices.h"

#include <set>

#include <fmt/format.h>

namespace stowage::whatif {
namespace {

/// The higher, the better the row suits the node. 0 if it is of another place.
int closeness(const InstanceType& row, const Node& node, std::string_view region) {
  const std::string* zone_id = node.labels.find(kZoneIdLabel);
  if (!row.region.empty() && !region.empty() && row.region != region) return 0;
  if (!row.zone.empty()) return row.zone == zone_of(node) || (zone_id != nullptr && row.zone == *zone_id) ? 4 : 1;
  if (row.region.empty()) return 2;
  return region.empty() ? 1 : 3;
}

}  // namespace

Prices::Prices(std::string file, std::span<const InstanceType> rows, std::string region)
    : file_(std::move(file)), region_(std::move(region)) {
  for (const InstanceType& row : rows)
    by_type_[row.name].push_back({row.name, row.region, row.zone, row.price, row.spot_price});
}

double Prices::of(const Node& node) const {
  if (are_cpu()) return static_cast<double>(node.allocatable.cpu) / 1000;
  const auto rows = by_type_.find(lists(node.name) ? node.name : instance_type_of(node));
  const std::string_view region = region_of(node).empty() ? region_ : region_of(node);
  std::map<int, std::set<double>> by_closeness;
  for (const InstanceType& row : rows != by_type_.end() ? std::span(rows->second) : std::span<const InstanceType>()) {
    const std::optional<double> price = row.spot_price && is_spot(node) ? row.spot_price : row.price;
    if (const int rank = closeness(row, node, region); price && rank > 0) by_closeness[rank].insert(*price);
  }
  if (!by_closeness.empty() && by_closeness.rbegin()->second.size() == 1) return *by_closeness.rbegin()->second.begin();
  const std::string_view place = zone_of(node).empty() ? region : zone_of(node);
  throw InputError(fmt::format("{}: has {} for {}, the type of node {}{}{}", file_,
                               by_closeness.empty() ? "no price" : "several prices, by zone or region,",
                               in_quotes(instance_type_of(node)), printable(node.name), place.empty() ? "" : " in ",
                               printable(place)));
}

}  // namespace stowage::whatif
