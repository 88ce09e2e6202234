#include "tests/support/random_additions.h"

#include <algorithm>

namespace stowage::test {
namespace {

template <class Edit>
void edit_spec(Pod& pod, Edit edit) {
  auto spec = std::make_shared<PodSpec>(*pod.spec);
  edit(*spec);
  pod.spec = std::move(spec);
}

template <class Visit>
void for_each_pod_of(Cluster& cluster, const Workload& workload, Visit visit) {
  for (Pod& pod : cluster.pods) {
    if (pod.owner.name == workload.pod.name) visit(pod);
  }
}

std::string any_node(const Cluster& cluster, Dice& dice) {
  return "n" + std::to_string(dice.below(cluster.nodes.size() + 1));
}

class StorageMaker {
 public:
  StorageMaker(Cluster& cluster, Dice& dice) : cluster_(cluster), catalog_(cluster.catalog), dice_(dice) {}

  void run() {
    for (const char* name : {"s0", "s1", "s2"}) add_class(name);
    for (int i = dice_.pick({0, 5, 40}); i > 0; --i) catalog_.put(volume());
    const double limited = dice_.pick({0.0, 0.5, 1.0});
    for (const Node& node : cluster_.nodes) {
      if (dice_.chance(limited))
        catalog_.put(
            CsiNode{node.name, {{driver(), dice_.below(5)}, {driver(), dice_.below(3)}}, node.name.back() % 2 == 0});
      if (dice_.chance(0.2)) catalog_.put(Attachment{node.name, driver(), node.name, numbered("pv", volumes_ + 20)});
    }
    for (Workload& workload : cluster_.workloads) {
      if (dice_.chance(0.7)) add_to(workload);
    }
  }

 private:
  std::string numbered(const char* stem, int bound) { return stem + std::to_string(dice_.below(bound)); }
  std::string driver() { return dice_.pick({"d0", "d0", "pxd.portworx.com", "ebs.csi.aws.com"}); }

  Requirement somewhere() {
    switch (dice_.below(is_local_ ? 12 : 5)) {
      case 0: return {"rack", dice_.pick({Operator::kIn, Operator::kNotIn}), {numbered("r", 4)}};
      case 1:
      case 2:
      case 3:
      case 4: return {std::string(kZoneLabel), Operator::kIn, {numbered("z", 3)}};
      default: return {std::string(kHostnameLabel), Operator::kIn, {any_node(cluster_, dice_)}};
    }
  }

  void add_class(const std::string& name) {
    StorageClass made{name, dice_.chance(0.3) ? "kubernetes.io/no-provisioner" : driver(), {}, dice_.chance(0.9)};
    while (dice_.chance(0.3)) made.allowed_topologies.push_back({.labels = {somewhere()}});
    catalog_.put(CsiDriver{driver(), dice_.chance(0.3)});
    for (int i = 0; i < 4; ++i) {
      catalog_.put(
          StorageCapacity{"default/" + name + std::to_string(i), name, LabelSelector{{somewhere()}}, dice_.below(6)});
    }
    catalog_.put(made);
  }

  VolumeTraits traits(int largest) {
    return {
        numbered("s", 3), "", 1 + dice_.below(largest),
        dice_.pick<std::uint8_t>({kReadWriteOnce, kReadWriteOnce, kReadWriteOnce, kReadWriteOnce, kReadWriteOncePod}),
        dice_.chance(0.03)};
  }

  Volume volume() {
    Volume made{.key = "pv" + std::to_string(volumes_++), .traits = traits(6), .available = dice_.chance(0.9)};
    if (dice_.chance(0.8)) made.affinity.push_back({.labels = {somewhere()}});
    if (dice_.chance(0.1)) made.affinity.push_back({.labels = {somewhere(), somewhere()}});
    if (dice_.chance(0.1)) made.labels.set(kVolumeZoneLabels.at(dice_.pick({0, 0, 2})), dice_.pick({"z0", "z1__z2"}));
    if (dice_.chance(0.8)) {
      made.driver = driver();
      made.handle = dice_.chance(0.1) ? "disk0" : made.key;
      made.is_csi = volumes_ % 4 != 0;
    }
    return made;
  }

  ClaimSpec claim_spec() {
    ClaimSpec spec{traits(3)};
    if (dice_.chance(0.05)) spec.selector = LabelSelector{{{std::string(kZoneLabel), Operator::kDoesNotExist, {}}}};
    return spec;
  }

  void add_claim(const std::string& key, const ClaimSpec& spec, const std::string& owner) {
    if (dice_.chance(0.02)) return;
    Claim claim{.key = key, .spec = spec, .owner_name = owner, .terminating = dice_.chance(0.01)};
    Volume own = volume();
    own.claim = key;
    if (dice_.chance(bound_)) {
      claim.spec.volume = own.key;
      claim.bind_completed = dice_.chance(0.98);
      if (dice_.chance(0.98)) catalog_.put(own);
    } else if (dice_.chance(0.1)) {
      claim.selected_node = any_node(cluster_, dice_);
    } else if (dice_.chance(0.1)) {
      catalog_.put(own);
    }
    catalog_.put(claim);
  }

  void add_to(Workload& workload) {
    using enum ClaimUse::Source;
    auto volumes = std::make_shared<PodVolumes>();
    for (int i = dice_.pick({0, 1, 1, 1, 1, 2}); i > 0; --i) {
      volumes->claims.push_back(
          {dice_.pick({kNamed, kEphemeral, kStatefulSet, kStatefulSet}), numbered("c", 4), claim_spec()});
    }
    if (volumes->claims.empty() || dice_.chance(0.05)) {
      Disk disk{dice_.pick({Disk::Sort::kEbs, Disk::Sort::kGce, Disk::Sort::kPortworx}),
                numbered("disk", 2),
                {},
                dice_.chance(0.3)};
      disk.handle = translate_to_csi_handle(disk);
      volumes->disks.push_back(disk);
    }
    workload.pod.volumes = volumes;
    const auto add_claims_of = [&](const std::string& pod_name) {
      for (const ClaimUse& use : volumes->claims)
        add_claim(use.claim_key(workload.pod.ns, pod_name), use.pattern, pod_name);
    };
    for (int replica = dice_.pick({1, 3, 20}); replica-- > 0;)
      add_claims_of(workload.pod.name + '-' + std::to_string(replica));
    for_each_pod_of(cluster_, workload, [&](Pod& pod) {
      pod.volumes = volumes;
      add_claims_of(pod.name);
    });
  }

  Cluster& cluster_;
  Catalog& catalog_;
  Dice& dice_;
  int volumes_ = 0;
  const bool is_local_ = dice_.chance(0.4);
  const double bound_ = dice_.pick({0.1, 0.5, 1.0});
};

}  // namespace

void add_contention(Cluster& cluster, Dice& dice) {
  const int shrinkage = dice.pick({1, 2, 4});
  for (Node& node : cluster.nodes) node.allocatable.cpu /= shrinkage;
  const double nominated = dice.pick({0.0, 0.0, 0.3});
  for (Workload& workload : cluster.workloads) {
    edit_spec(workload.pod, [&](PodSpec& spec) {
      spec.priority = dice.pick({0, 5, 10, 20});
      if (dice.chance(0.15)) spec.may_preempt = false;
    });
    Pod running = workload.pod;
    edit_spec(running, [&](PodSpec& spec) { spec.priority = dice.pick({-3, 0, 0, 5, 20}); });
    running.owner.name = workload.pod.name;
    for (int i = dice.below(std::min<std::size_t>(cluster.nodes.size(), 60) + 1); i > 0; --i) {
      Pod& pod = cluster.pods.emplace_back(running);
      pod.name += "-old" + std::to_string(i);
      pod.node_name = any_node(cluster, dice);
      pod.position = 100'000 + cluster.pods.size();
      pod.terminating = dice.chance(0.05);
    }
    for_each_pod_of(cluster, workload, [&](Pod& pod) {
      if (pod.node_name.empty()) {
        pod.spec = workload.pod.spec;
        if (dice.chance(nominated)) pod.nominated_node = any_node(cluster, dice);
        return;
      }
      if (dice.chance(0.7)) pod.started = dice.below(8);
      pod.is_static = dice.chance(0.03);
      pod.is_preempted = pod.terminating && dice.chance(0.7);
    });
    if (dice.chance(0.3)) {
      const char* key = dice.pick({"app", "tier"});
      cluster.catalog.put(DisruptionBudget{workload.pod.qualified_name(),
                                           LabelSelector::requiring({{key, *workload.pod.labels.find(key)}}),
                                           dice.below(3),
                                           {workload.pod.name + "-old1"}});
    }
  }
}

void add_volumes(Cluster& cluster, Dice& dice) { StorageMaker(cluster, dice).run(); }

void add_gangs(Cluster& cluster, Dice& dice) {
  for (Workload& workload : cluster.workloads) {
    if (dice.chance(0.4)) continue;
    const std::string name = "g" + std::to_string(dice.below(cluster.workloads.size()));
    const auto group = std::make_shared<GroupRef>(GroupRef{name});
    workload.pod.group = group;
    const bool has_running_members = dice.chance(0.5);
    for_each_pod_of(cluster, workload, [&](Pod& pod) {
      if (pod.node_name.empty() || has_running_members) pod.group = group;
    });
    if (dice.chance(0.03)) continue;
    cluster.catalog.put(
        PodGroup{workload.pod.ns + '/' + name, static_cast<std::uint32_t>(dice.between(1, workload.replicas + 2)),
                 std::string(dice.pick<std::string_view>({"", "", "", kZoneLabel, kZoneLabel, "rack"}))});
  }
}

void add_topology(Cluster& cluster, Dice& dice) {
  const std::string zone(kZoneLabel);
  const std::string host(kHostnameLabel);
  const std::vector<std::vector<std::string>> choices = {
      {zone, "rack", host}, {zone, "rack", host}, {"pool", "rack"}, {zone, "pool"}, {"rack", host}};
  const std::vector<std::string>& levels = choices[dice.below(choices.size())];
  if (dice.chance(0.95)) cluster.catalog.put(Topology{"t", levels});
  const auto level = [&](double chance) { return dice.chance(chance) ? levels[dice.below(levels.size())] : ""; };
  TopologyRequest request;
  for (Workload& workload : cluster.workloads) {
    if (dice.chance(0.2)) continue;
    if (dice.chance(0.6)) request = {workload.pod.name, "t", level(0.5), level(0.5)};
    if (request.required.empty() || request.preferred.empty()) request.topology = "";
    const auto group = std::make_shared<GroupRef>(workload.pod.group ? *workload.pod.group : GroupRef());
    group->topology = request;
    if (!workload.pod.group) {
      group->name = "j" + std::to_string(dice.below(cluster.workloads.size()));
      group->implied_by = "JobSet";
      group->minimum = dice.chance(0.5) ? 0 : dice.below(workload.replicas + 2);
      group->is_whole = dice.chance(0.7);
    }
    workload.pod.group = group;
    const bool has_running_members = dice.chance(0.3);
    for_each_pod_of(cluster, workload, [&](Pod& pod) {
      if (pod.node_name.empty() || has_running_members) pod.group = group;
    });
  }
}

}  // namespace stowage::test
