#include <algorithm>

#include "model/device_lookup.h"
#include "tests/support/random_additions.h"

namespace stowage::test {
namespace {

class DeviceMaker {
 public:
  DeviceMaker(Cluster& cluster, Dice& dice) : cluster_(cluster), catalog_(cluster.catalog), dice_(dice) {}

  void run() {
    catalog_.put(DeviceClass{"any", {}});
    catalog_.put(DeviceClass{"gpu", {selector("device.driver == 'gpu.io'")}, dice_.chance(0.4) ? "x.io/gpu" : ""});
    catalog_.put(DeviceClass{"nic", {selector("device.driver == 'nic.io'")}});
    for (int i = dice_.pick({1, 2, 5}); i > 0; --i) models_.push_back(slice("gpu.io"));
    for (const Node& node : cluster_.nodes) equip(node.name);
    for (int i = dice_.pick({0, 0, 1, 2}); i > 0; --i) add_network_pool("fabric" + std::to_string(i));
    if (dice_.chance(tainted_ * 3)) {
      catalog_.put(DeviceTaintRule{"rule", dice_.pick({"", "gpu.io"}), dice_.pick({"", "n1"}),
                                   dice_.pick({"", "d1", "d2"}), dice_.pick({"", "nic"}), selectors(), taint()});
    }
    for (const char* ns : {"default", "other"}) {
      for (int i = 0; i < 4; ++i) {
        catalog_.put(ResourceClaimTemplate{std::string(ns) + "/t" + std::to_string(i), claim_spec()});
        catalog_.put(claim(std::string(ns) + "/c" + std::to_string(i)));
      }
    }
    for (Workload& workload : cluster_.workloads) {
      if (dice_.chance(0.7)) add_to(workload);
    }
  }

 private:
  static DeviceSelector selector(const std::string& text) { return {text, cel::Selector::compile(text)}; }
  Taint taint() { return {dice_.pick({"worn", "hot"})}; }
  NodeSelectorTerm zone() {
    return {.labels = {{std::string(kZoneLabel), Operator::kIn, {"z" + std::to_string(dice_.below(3))}}}};
  }

  Device device(const std::string& driver, int number) {
    Device made{.name = "d" + std::to_string(number), .traits = {.driver = driver}};
    if (dice_.chance(0.97)) made.traits.attributes["x.io/numa"] = std::int64_t{dice_.below(2)};
    made.traits.attributes["x.io/big"] = dice_.chance(0.5);
    if (dice_.chance(shared_)) {
      made.traits.allows_multiple_allocations = dice_.chance(0.85);
      const int slots = dice_.pick({2, 4});
      DeviceCapacity& capacity = made.capacities.emplace_back(DeviceCapacity{"slots", slots * 1000});
      made.traits.capacity[driver + "/slots"] = std::to_string(slots);
      if (made.is_shareable() && dice_.chance(0.7)) capacity.by_default = 1000;
      if (capacity.by_default && dice_.chance(0.3)) capacity.valid_values = {1000, 3000};
    }
    if (dice_.chance(partitioned_)) made.consumes.push_back({"card", "memory", dice_.between(1, 3) * 1000});
    if (dice_.chance(tainted_)) made.taints.push_back(taint());
    return made;
  }

  ResourceSlice slice(const std::string& driver) {
    ResourceSlice made{.driver = driver, .generation = 1};
    for (int i = dice_.pick({1, 2, 4, 4, 6}); i > 0; --i) made.devices.push_back(device(driver, i));
    if (partitioned_ > 0) made.counters.push_back({"card", "memory", dice_.between(3, 6) * 1000});
    return made;
  }

  void publish(ResourceSlice made) {
    made.key = "s" + std::to_string(dice_.below(10)) + '-' + std::to_string(slices_.size());
    for (Device& each : made.devices) each.traits.attributes["x.io/uuid"] = made.pool + each.name;
    catalog_.put(slices_.emplace_back(std::move(made)));
  }

  void equip(const std::string& node) {
    std::vector<ResourceSlice> own;
    if (dice_.chance(0.85)) own.push_back(models_[dice_.below(models_.size())]);
    if (dice_.chance(with_nics_)) own.push_back(slice("nic.io"));
    for (ResourceSlice& made : own) {
      made.pool = node;
      made.reach = NodeReach{node};
      if (dice_.chance(faulty_)) made.slices_in_pool = 2;
      publish(made);
      if (!dice_.chance(made.slices_in_pool == 2 ? 0.5 : faulty_)) continue;
      made.generation = dice_.below(3);
      made.devices.resize(1);
      made.devices[0].name = dice_.pick({"d1", "d7", "d7", "d7"});
      publish(made);
    }
  }

  void add_network_pool(const std::string& name) {
    ResourceSlice made = slice(dice_.pick({"gpu.io", "nic.io"}));
    made.pool = name;
    const auto reach = [&] { return dice_.chance(0.3) ? NodeReach() : NodeReach{.terms = {zone()}}; };
    if (dice_.chance(0.7)) {
      made.reach = reach();
    } else {
      for (Device& each : made.devices) each.reach = dice_.chance(0.4) ? NodeReach{"n1"} : reach();
    }
    publish(made);
  }

  std::vector<DeviceSelector> selectors() {
    if (dice_.chance(faulty_)) return {selector("device.attributes['x.io'].numa == 0")};
    if (dice_.chance(0.7)) return {};
    return {selector(dice_.pick({"device.attributes['x.io'].big", "device.attributes['x.io'].uuid != 'n2d1'",
                                 "has(device.attributes['x.io'].numa) && device.attributes['x.io'].numa == 1"}))};
  }

  DeviceRequest request(std::string name) {
    DeviceRequest made{std::move(name), dice_.pick({"gpu", "gpu", "gpu", "any", with_nics_ > 0 ? "nic" : "gpu"}),
                       selectors(), dice_.pick({1, 1, 1, 1, 2, 3})};
    if (dice_.chance(faulty_ / 3)) made.device_class = "missing";
    if (dice_.chance(0.07)) made.count.reset();
    if (dice_.chance(tainted_ * 2)) made.tolerations.push_back({{dice_.pick({"", "worn"})}});
    if (dice_.chance(shared_ / 2)) made.capacity = {{"slots", dice_.between(1, 3) * 1000}};
    return made;
  }

  DeviceClaimSpec claim_spec() {
    DeviceClaimSpec spec;
    for (int i = dice_.pick({1, 1, 1, 1, 1, 1, 2, 2, 0}); i > 0; --i) {
      const std::string name = "r" + std::to_string(i);
      if (dice_.chance(0.2)) {
        spec.requests.push_back({request(name + "/a"), request(name + "/b")});
      } else {
        spec.requests.push_back({request(name)});
        spec.requests.back().back().admin_access = dice_.chance(0.05);
      }
    }
    while (!spec.requests.empty() && dice_.chance(0.25)) {
      spec.constraints.push_back({dice_.pick({"x.io/numa", "x.io/numa", "x.io/big", "x.io/uuid"}), dice_.chance(0.3)});
      if (dice_.chance(0.3)) spec.constraints.back().requests = {spec.requests.back().front().name};
    }
    return spec;
  }

  ResourceClaim claim(const std::string& key) {
    ResourceClaim made{.key = key, .spec = claim_spec(), .terminating = dice_.chance(faulty_)};
    if (slices_.empty() || dice_.chance(0.4)) return made;
    const ResourceSlice& from = slices_[dice_.below(slices_.size())];
    const Device& device = from.devices[dice_.below(from.devices.size())];
    DeviceResult result{"r1", from.driver, from.pool, device.name, dice_.chance(0.1)};
    if (device.is_shareable()) {
      result.share_id = key;
      result.consumed = {{"slots", 1000}};
    }
    made.allocation = {{result}, from.reach_of(device)};
    if (dice_.chance(0.4)) made.reserved_for.push_back({"elsewhere", 77});
    return made;
  }

  void add_to(Workload& workload) {
    const auto claims = std::make_shared<PodResourceClaims>();
    for (int i = dice_.pick({0, 1, 1, 1, 1, 2}); i > 0; --i) {
      PodResourceClaim& wanted = claims->emplace_back(PodResourceClaim{"own" + std::to_string(i)});
      const std::string number = std::to_string(dice_.chance(faulty_) ? 4 : dice_.below(4));
      if (dice_.chance(0.3)) {
        wanted.claim = 'c' + number;
      } else {
        wanted.claim_template = 't' + number;
      }
    }
    const std::int64_t extended = claims->empty() || dice_.chance(0.1) ? dice_.between(1, 2) : 0;
    const auto give = [&](Pod& pod) {
      if (!claims->empty()) pod.resource_claims = claims;
      if (extended == 0 || class_of_resource("x.io/gpu", catalog_) == nullptr) return;
      const auto spec = std::make_shared<PodSpec>(*pod.spec);
      spec->requests.extended = {{.resource = "x.io/gpu", .amount = extended}};
      spec->requests.ask.set("x.io/gpu", extended * 1000);
      spec->requests.ask_scored.set("x.io/gpu", extended * 1000);
      spec->requests.held.set("x.io/gpu", extended * 1000);
      pod.spec = spec;
    };
    give(workload.pod);
    for (Pod& pod : cluster_.pods) {
      if (pod.owner.name == workload.pod.name) give(pod);
    }
    if (extended > 0 && !cluster_.nodes.empty())
      cluster_.nodes[dice_.below(cluster_.nodes.size())].allocatable.set("x.io/gpu", dice_.between(0, 4) * 1000);
  }

  Cluster& cluster_;
  Catalog& catalog_;
  Dice& dice_;
  // How likely each feature is in this cluster.
  double shared_ = dice_.pick({0.0, 0.0, 0.4, 1.0});
  double partitioned_ = dice_.pick({0.0, 0.0, 0.7});
  double tainted_ = dice_.pick({0.0, 0.0, 0.2});
  double with_nics_ = dice_.pick({0.0, 0.6});
  double faulty_ = dice_.pick({0.0, 0.0, 0.08});
  std::vector<ResourceSlice> models_;
  std::vector<ResourceSlice> slices_;
};

}  // namespace

void add_devices(Cluster& cluster, Dice& dice) { DeviceMaker(cluster, dice).run(); }

}  // namespace stowage::test
