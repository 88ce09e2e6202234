#include "cli/supply.h"

#include <fmt/format.h>

#include "io/read/catalog_reader.h"
#include "io/stream/input.h"

namespace stowage::cli {
namespace {

Amounts amounts_in_flag(std::string_view flag, const std::string& text, Amounts* permille = nullptr) {
  try {
    return io::parse_amounts(text, permille);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", flag, error.what()));
  }
}

}  // namespace

whatif::Supply SupplyFlags::read(const Cluster& cluster, const std::vector<std::string>& templates,
                                 Warnings& warnings) const {
  if (!region.empty() && catalog.empty() && prices.empty()) throw InputError("--region requires --catalog or --prices");
  whatif::Supply supply{.options = {.region = region, .allows_spot = allows_spot}};
  supply.options.default_capacity = amounts_in_flag("--default-capacity", default_capacity);
  supply.options.reserved = amounts_in_flag("--reserved", reserved, &supply.options.reserved_permille);
  if (!templates.empty()) supply.templates = io::read_input(templates, {}, warnings, 0).cluster;
  if (!catalog.empty()) supply.catalog = io::read_catalog(io::load(catalog), warnings);
  if (!prices.empty()) supply.prices = {prices, io::read_prices(io::load(prices)), region};
  for (const NodePool* pool : cluster.catalog.by_name<NodePool>()) supply.pools.push_back(*pool);
  return supply;
}

}  // namespace stowage::cli
