#include "whatif/instance_types.h"

#include <algorithm>
#include <array>

#include "model/gpus.h"

namespace stowage::whatif {
namespace {

std::string_view first_label_of(const Node& node, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const std::string* value = node.labels.find(key)) return *value;
  }
  return {};
}

Resources to_resources(const Amounts& amounts) {
  Resources resources;
  for (const auto& [name, amount] : amounts) resources.set(name, Thousandths{amount} * (name == kCpu ? 1 : 1000));
  return resources;
}

Amounts capacity_amounts(const InstanceType& type, const CatalogOptions& options) {
  constexpr std::int64_t kKubeletsMostPods = 110;
  Amounts capacity = type.capacity;
  capacity.insert(options.default_capacity.begin(), options.default_capacity.end());
  capacity.emplace(kPods, kKubeletsMostPods);
  return capacity;
}

/// Those that Karpenter on AWS, and EKS's Auto Mode, derive from a name such as m7g.2xlarge.
void add_aws_labels(const std::string& name, const Resources& capacity, Labels& labels) {
  constexpr std::string_view kDigits = "0123456789";
  const std::size_t dot = name.find('.');
  const std::size_t digit = name.find_first_of(kDigits);
  if (dot == std::string::npos || digit == 0 || digit > dot || name.front() < 'a') return;
  const std::size_t suffix = name.find_first_not_of(kDigits, digit);
  if (name[suffix] == 'g' || name.starts_with("a1.")) labels.set(kArchLabel, "arm64");  // Graviton.
  for (const std::string prefix : {"karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-"}) {
    labels.set(prefix + "category", name.substr(0, digit));
    labels.set(prefix + "generation", name.substr(digit, suffix - digit));
    labels.set(prefix + "family", name.substr(0, dot));
    labels.set(prefix + "size", name.substr(dot + 1));
    labels.set(prefix + "cpu", std::to_string(capacity.cpu / 1000));
    labels.set(prefix + "memory", std::to_string(capacity.memory >> 20));
    if (const std::int64_t gpus = capacity.amount(kNvidiaGpu); gpus > 0) {
      labels.set(prefix + "gpu-count", std::to_string(gpus));
      labels.set(prefix + "gpu-manufacturer", "nvidia");
    }
  }
}

}  // namespace

Resources capacity_of(const InstanceType& type, const CatalogOptions& options) {
  return to_resources(capacity_amounts(type, options));
}

Node make_node(const InstanceType& type, bool is_spot, const CatalogOptions& options) {
  Node node{.name = type.name,
            .labels = {{kArchLabel, "amd64"},
                       {kOsLabel, "linux"},
                       {kInstanceTypeLabel, type.name},
                       {kCapacityTypeLabel, is_spot ? "spot" : "on-demand"}},
            .taints = type.taints};
  Amounts amounts = capacity_amounts(type, options);
  add_aws_labels(type.name, to_resources(amounts), node.labels);
  if (!type.region.empty()) node.labels.set(kRegionLabel, type.region);
  if (!type.zone.empty()) node.labels.set(kZoneLabel, type.zone);
  for (const auto& [key, value] : type.labels) node.labels.set(key, value);
  for (auto& each : amounts) {
    const auto in = [&](const Amounts& of) { return Thousandths{of.contains(each.first) ? of.at(each.first) : 0}; };
    const Thousandths reserved =
        type.reserved.contains(each.first)
            ? in(type.reserved)
            : in(options.reserved) + (each.second * in(options.reserved_permille) + 999) / 1000;
    each.second -= static_cast<std::int64_t>(std::min<Thousandths>(each.second, reserved));
  }
  node.allocatable = to_resources(amounts);
  return node;
}

std::string_view zone_of(const Node& node) { return first_label_of(node, {kZoneLabel, kBetaZoneLabel}); }

std::string_view region_of(const Node& node) { return first_label_of(node, {kRegionLabel, kBetaRegionLabel}); }

std::string_view instance_type_of(const Node& node) {
  const std::string_view type = first_label_of(node, {kInstanceTypeLabel, kBetaInstanceTypeLabel});
  return type.empty() ? node.name : type;
}

bool is_spot(const Node& node) {
  constexpr std::array<std::array<std::string_view, 2>, 5> kMarks = {
      {{kCapacityTypeLabel, "spot"},
       {"eks.amazonaws.com/capacityType", "SPOT"},
       {"cloud.google.com/gke-spot", "true"},
       {"cloud.google.com/gke-preemptible", "true"},
       {"kubernetes.azure.com/scalesetpriority", "spot"}}};
  return std::ranges::any_of(kMarks, [&](const auto& mark) { return first_label_of(node, {mark[0]}) == mark[1]; });
}

}  // namespace stowage::whatif
