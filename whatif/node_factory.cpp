#include "whatif/node_factory.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "controlplane/admission.h"
#include "controlplane/claim_lookup.h"
#include "controlplane/controllers.h"
#include "controlplane/ownership.h"
#include "host/place.h"
#include "model/usage.h"

namespace stowage::whatif {
namespace {

bool is_own_pod_of(const Node& node, const Pod& pod) { return pod.node_name == node.name && belongs_to_its_node(pod); }

void put_volume_limits(const NodeTemplate& pattern, const std::string& node, Catalog& catalog) {
  if (pattern.volume_limits)
    catalog.put(CsiNode{node, pattern.volume_limits->limits, pattern.volume_limits->migrates_portworx});
}

}  // namespace

bool is_passing(const Taint& taint) {
  constexpr std::array kKeys = {"ToBeDeletedByClusterAutoscaler",
                                "DeletionCandidateOfClusterAutoscaler",
                                "node.cloudprovider.kubernetes.io/uninitialized",
                                "node.cloudprovider.kubernetes.io/shutdown",
                                "cloud.google.com/impending-node-termination",
                                "NodeWithImpairedVolumes"};
  constexpr std::array kPrefixes = {"node.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/",
                                    "startup-taint.cluster-autoscaler.kubernetes.io/",
                                    "status-taint.cluster-autoscaler.kubernetes.io/"};
  return std::ranges::any_of(kKeys, [&](const char* key) { return taint.key == key; }) ||
         std::ranges::any_of(kPrefixes, [&](const char* prefix) { return taint.key.starts_with(prefix); });
}

Node NodeTemplate::copy_named(const std::string& name) const {
  Node node = shape;
  node.name = name;
  for (const auto& [key, value] : shape.labels) {
    if (value == shape.name && (key.ends_with("name") || key.ends_with("/node"))) node.labels.set(key, name);
  }
  node.labels.set(kHostnameLabel, name);
  return node;
}

std::string name_of_copy(const Node& shape, std::int64_t number) {
  return fmt::format("{}-added-{:07}", shape.name, number + 1);
}

NodeFactory::NodeFactory(Input& input) : input_(input) {
  for (const Workload& workload : input.cluster.workloads) {
    if (workload.kind == Workload::Kind::kDaemonSet) daemon_sets_.workloads.push_back(workload);
  }
  if (!daemon_sets_.workloads.empty()) {
    daemon_sets_.catalog = input.cluster.catalog;
    daemon_sets_.priority_classes = input.cluster.priority_classes;
  }
  for (const Pod& pod : input.cluster.pods) {
    if (!pod.node_name.empty() && belongs_to_its_node(pod)) own_pods_[pod.node_name].push_back(&pod);
  }
  input.cluster.catalog.for_each<ResourceSlice>([&](const ResourceSlice& slice) {
    if (!slice.reach || slice.reach->node.empty()) return;
    slices_[slice.reach->node].push_back(&slice);
    daemon_sets_.catalog.erase(record_index<ResourceSlice>(), slice.key);
  });
}

std::vector<NodeTemplate> NodeFactory::read(const Cluster& files, Warnings& warnings) {
  if (files.nodes.empty()) throw InputError("--node-template: has no Node");
  const auto is_read = [&](const Pod& pod) {
    return std::ranges::any_of(files.nodes, [&](const Node& shape) { return is_own_pod_of(shape, pod); });
  };
  if (!std::ranges::all_of(files.pods, is_read) || !files.workloads.empty()) {
    warnings.add(
        "the pods and workloads in --node-template are not read, but for its nodes' DaemonSet and static pods; they "
        "belong with the cluster's files");
  }
  std::vector<NodeTemplate> templates;
  bool are_known = true;
  for (const Node& shape : files.nodes) {
    std::vector<Pod> own = own_pods_of(shape, files.pods);
    are_known &= !own.empty();
    templates.push_back(prepare(shape, std::move(own), files.catalog, warnings));
  }
  if (!are_known) warn_of_unknown_pods(warnings);
  return templates;
}

NodeTemplate NodeFactory::like(Node node, Warnings& warnings) {
  node.images.clear();
  std::vector<Pod> own = own_pods_of(node, {});
  return prepare(std::move(node), std::move(own), {}, warnings);
}

NodeIndex NodeFactory::add(const NodeTemplate& pattern, const std::string& name, host::Trials& trials) {
  put_volume_limits(pattern, name, input_.cluster.catalog);
  for (Record& record : pattern.devices.records_for(name)) {
    Catalog& catalog = input_.cluster.catalog;
    trials.journal().record([&catalog, kind = record.index(), key = key_of(record)] { catalog.erase(kind, key); });
    catalog.put(std::move(record));
  }
  const NodeIndex node = trials.add_node(pattern.copy_named(name));
  for (const Pod* pod : pattern.daemons) trials.bind(*pod, node);
  return node;
}

/// Only a template that is one of the cluster's nodes shows what else such a node runs.
void NodeFactory::warn_of_unknown_pods(Warnings& warnings) const {
  const Cluster& cluster = input_.cluster;
  std::set<std::string> known;
  for (const Workload& workload : daemon_sets_.workloads) known.insert(workload.pod.qualified_name());
  std::set<std::string_view> with_static_pods;
  for (const Pod& pod : cluster.pods) {
    if (pod.is_static) with_static_pods.insert(pod.node_name);
    if (pod.owner.kind == name_of(Workload::Kind::kDaemonSet) && known.insert(pod.ns + '/' + pod.owner.name).second)
      warnings.add("new nodes get no pods of these DaemonSets, which are not in the input",
                   pod.ns + '/' + pod.owner.name);
  }
  if (!with_static_pods.empty() && with_static_pods.size() >= cluster.nodes.size())
    warnings.add("every node has static pods, but new nodes get them only if the template is one of those nodes");
}

std::vector<Pod> NodeFactory::own_pods_of(const Node& shape, std::span<const Pod> given) const {
  std::vector<Pod> pods;
  const auto take = [&](const Pod& pod) {
    if (!is_own_pod_of(shape, pod) || pod.finished || pod.terminating) return;
    const auto is_same = [&](const Pod& other) { return other.ns == pod.ns && other.name == pod.name; };
    if (std::ranges::none_of(pods, is_same)) pods.push_back(pod);
  };
  std::ranges::for_each(given, take);
  if (const auto known = own_pods_.find(shape.name); known != own_pods_.end()) {
    for (const Pod* pod : known->second) take(*pod);
  }
  return pods;
}

NodeDevices NodeFactory::devices_of(const Node& shape, std::span<const Pod> own_pods, const Catalog& given) const {
  std::vector<const ResourceSlice*> slices;
  given.for_each<ResourceSlice>([&](const ResourceSlice& each) {
    if (each.reach && each.reach->node == shape.name) slices.push_back(&each);
  });
  if (const auto known = slices_.find(shape.name); slices.empty() && known != slices_.end()) slices = known->second;
  NodeDevices devices(slices);
  for (const Pod& pod : own_pods) {
    for (const std::string& key : claims_named_by(pod)) {
      const auto* claim = given.find<ResourceClaim>(key);
      if (claim == nullptr) claim = input_.cluster.catalog.find<ResourceClaim>(key);
      if (claim != nullptr && claim->allocation) devices.hold(*claim->allocation);
    }
  }
  return devices;
}

NodeTemplate NodeFactory::prepare(Node shape, std::vector<Pod> own_pods, const Catalog& given, Warnings& warnings) {
  if (std::erase_if(shape.taints, is_passing) > 0 || shape.unschedulable) {
    warnings.inform("the copies of these nodes are not cordoned, and lack the taints that tell of a node's state",
                    shape.name);
  }
  shape.unschedulable = false;
  const auto* limits = given.find<CsiNode>(shape.name);
  if (limits == nullptr) limits = input_.cluster.catalog.find<CsiNode>(shape.name);
  NodeTemplate pattern{std::move(shape)};
  if (limits != nullptr) pattern.volume_limits = *limits;

  // A new node's pod comes from the DaemonSet's present template, which the running pod may not have.
  std::erase_if(own_pods, [&](const Pod& pod) {
    return std::ranges::any_of(daemon_sets_.workloads, [&](const Workload& each) { return names_as_owner(pod, each); });
  });
  for (const Pod& pod : own_pods)
    pattern.daemons.push_back(&derived_.pods.emplace_back(admit(pod, input_.cluster.catalog).pod.value_or(pod)));
  pattern.devices = devices_of(pattern.shape, own_pods, given);
  daemon_sets_.pods = std::move(own_pods);
  if (!daemon_sets_.workloads.empty()) try_daemon_sets(pattern, warnings);
  return pattern;
}

void NodeFactory::try_daemon_sets(NodeTemplate& pattern, Warnings& warnings) {
  const std::string name = name_of_copy(pattern.shape, 0);
  daemon_sets_.nodes = {pattern.copy_named(name)};
  for (Pod& pod : daemon_sets_.pods) pod.node_name = name;
  put_volume_limits(pattern, name, daemon_sets_.catalog);
  const std::vector<Record> devices = pattern.devices.records_for(name);
  for (const Record& record : devices) daemon_sets_.catalog.put(record);
  Warnings repeated;
  const host::Placement placement =
      host::place(daemon_sets_, input_.profiles, {.preemption = Preemption::kOff}, repeated);
  for (const Record& record : devices) daemon_sets_.catalog.erase(record.index(), key_of(record));
  for (const auto& [pod, prerequisites] : placement.plan.all_prerequisites()) {
    for (const ClaimAllocation& claim : prerequisites->devices) pattern.devices.hold(*claim.allocation, name);
  }
  std::set<const Workload*> misfits;
  for (const QueueEntry& entry : placement.backlog->queue()) {
    if (placement.plan.is_placed(entry.first)) continue;
    misfits.insert(entry.workload);
    warnings.inform("the pods of these DaemonSets would stay pending on new nodes",
                    fmt::format("{} on {} ({})", entry.pod->qualified_name(), pattern.shape.name,
                                placement.plan.reason(entry.first)));
  }

  DerivedObjects made;
  for (const Replicas& each : missing_replicas(daemon_sets_, daemon_sets_.nodes, made)) {
    Admission admission = admit(*each.pod, input_.cluster.catalog);
    if (admission.lacks_runtime_class) warnings.add(kMissingRuntimeClassWarning, each.describe(daemon_sets_.nodes));
    if (misfits.contains(each.workload)) {
      pattern.misfits.push_back({.pod = &derived_.pods.emplace_back(*each.pod), .workload = each.workload});
      continue;
    }
    Pod& daemon = derived_.pods.emplace_back(std::move(admission.pod).value_or(*each.pod));
    daemon.owner = owner_reference_to(*each.workload);
    pattern.daemons.push_back(&daemon);
  }
}

}  // namespace stowage::whatif
