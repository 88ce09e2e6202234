#include "model/resources.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace stowage {
namespace {

bool is_native(std::string_view name) { return name.find("kubernetes.io/") != std::string_view::npos; }

void add_capped(std::int64_t& sum, std::int64_t amount) { sum = to_thousandths(Thousandths{sum} + amount); }

}  // namespace

bool is_extended_resource(std::string_view name) {
  return name.find('/') != std::string_view::npos && !is_native(name) && !name.starts_with("requests.");
}

bool is_scalar_resource(std::string_view name) {
  return is_extended_resource(name) || is_native(name) || name.starts_with("hugepages-") ||
         name.starts_with("attachable-volumes-");
}

bool is_counted_in_bytes(std::string_view name) {
  return name == kMemory || name == kEphemeralStorage || name.starts_with("hugepages-");
}

std::string describe_amount(std::string_view resource, double amount, int decimals) {
  if (resource == kCpu) amount /= 1000;
  std::string_view suffix;
  for (const std::string_view larger : {"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}) {
    if (!is_counted_in_bytes(resource) || amount < 1024) break;
    amount /= 1024;
    suffix = larger;
  }
  const double precision = std::pow(10, decimals);
  return fmt::format("{:.15g}{}", std::round(amount * precision) / precision, suffix);
}

std::int64_t Resources::amount(std::string_view name) const {
  if (name == kCpu) return cpu;
  if (name == kMemory) return memory;
  if (name == kPods) return pods;
  if (name == kEphemeralStorage) return ephemeral_storage;
  for (const auto& [listed, count] : scalars) {
    if (listed == name) return count;
  }
  return 0;
}

bool Resources::lists(std::string_view name) const {
  return std::ranges::any_of(scalars, [&](const auto& listed) { return listed.first == name; });
}

void Resources::set(std::string_view name, Thousandths quantity) {
  if (name == kCpu) {
    cpu = to_thousandths(quantity);
  } else if (name == kMemory) {
    memory = round_up_to_units(quantity);
  } else if (name == kPods) {
    pods = round_up_to_units(quantity);
  } else if (name == kEphemeralStorage) {
    ephemeral_storage = round_up_to_units(quantity);
  } else if (is_scalar_resource(name)) {
    scalar(name) = round_up_to_units(quantity);
  }
}

Resources& Resources::operator+=(const Resources& other) {
  add_capped(cpu, other.cpu);
  add_capped(memory, other.memory);
  add_capped(ephemeral_storage, other.ephemeral_storage);
  add_capped(pods, other.pods);
  for (const auto& [name, count] : other.scalars) add_capped(scalar(name), count);
  return *this;
}

std::int64_t& Resources::scalar(std::string_view name) {
  auto entry = std::ranges::partition_point(scalars, [&](const auto& listed) { return listed.first < name; });
  if (entry == scalars.end() || entry->first != name) entry = scalars.emplace(entry, name, 0);
  return entry->second;
}

}  // namespace stowage
