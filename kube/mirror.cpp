#include "kube/mirror.h"

#include <fmt/format.h>

#include "controlplane/claim_lookup.h"
#include "io/read/decode_devices.h"
#include "io/read/decode_objects.h"
#include "io/read/object_reader.h"

namespace stowage::kube {
namespace {

Verdict decode_verdict(io::Field status) {
  Verdict verdict{.nominated_node = std::string(status["nominatedNodeName"].text())};
  for (const io::Field each : status["conditions"].items()) {
    if (each["type"].text() != "PodScheduled") continue;
    verdict.reason = each["reason"].text();
    verdict.message = each["message"].text();
  }
  return verdict;
}

bool has_already(const Cluster& cluster, const Change& change) {
  if (const auto* record = std::get_if<Record>(&change)) {
    const Record* known = cluster.catalog.find(record->index(), key_of(*record));
    return known != nullptr && *known == *record;
  }
  const auto* ns = std::get_if<Namespace>(&change);
  return ns != nullptr && cluster.namespaces.contains(ns->name) && cluster.namespaces.at(ns->name) == ns->labels;
}

}  // namespace

Mirror::Mirror(Client& client, const host::SessionOptions& options, std::vector<Profile> profiles,
               std::chrono::seconds watch_length, Monitor& monitor, Observer& observer)
    : monitor_(monitor), observer_(observer), session_(options, std::move(profiles)) {
  for (const ObjectKind& kind : kObjectKinds) {
    if (!kind.has(ObjectKind::kWatched)) continue;
    reflectors_.emplace_back(client, kind, watch_length, monitor,
                             Reflector::Sink{std::bind_front(&Mirror::put, this, std::cref(kind)),
                                             std::bind_front(&Mirror::erase, this, std::cref(kind))});
    by_kind_.emplace(kind.name, &reflectors_.back());
  }
}

const host::SessionPod* Mirror::find_bound(const std::string& key) const {
  const auto found = store().bound().by_name().find(key);
  return found != store().bound().by_name().end() ? &found->second : nullptr;
}

const Profile& Mirror::profile_of(const Pod& pod) const {
  return *std::ranges::find(store().profiles(), pod.spec->scheduler_name, &Profile::name);
}

bool Mirror::is_being_cleared(const std::string& node) const {
  bool has_victim = false;
  if (const auto index = store().bound().find_node(node))
    store().bound().for_each_on(*index, [&](const BoundPod& each) { has_victim |= each.pod->is_preempted; });
  return has_victim;
}

bool Mirror::is_overcommitted(const std::string& node, const Resources& requests) const {
  const auto index = store().bound().find_node(node);
  if (!index) return false;
  Resources used;
  bool has_own_pod = false;
  store().bound().for_each_on(*index, [&](const BoundPod& each) {
    used += each.pod->spec->requests.held;
    has_own_pod |= store().has_profile(each.pod->spec->scheduler_name);
  });
  bool is_short = false;
  requests.for_each([&](std::string_view resource, std::int64_t) {
    is_short |= used.amount(resource) > store().nodes()[*index].allocatable.amount(resource);
  });
  return has_own_pod && is_short;
}

std::string_view Mirror::kind_that_hides_devices() const {
  if (!unreadable_devices_.empty()) return unreadable_devices_.begin()->first;
  for (const ObjectKind& kind : kObjectKinds) {
    if (kind.wakes == kDevices && !by_kind_.at(kind.name)->is_current()) return kind.plural;
  }
  return "";
}

StoredResult Mirror::place(host::Batch batch) {
  if (!unreadable_policy_.empty()) throw InputError(unreadable_policy_.begin()->second);
  batch.preemption = Preemption::kNeverInVain;
  batch.live_time = absl::ToUnixSeconds(absl::Now());
  Warnings warnings;
  StoredResult decisions = session_.place(std::move(batch), warnings);
  monitor_.warn(warnings);
  return decisions;
}

void Mirror::release(const std::string& key) {
  Warnings unknown;
  if (session_.release({key}, unknown) > 0) observer_.wake(kRoom | kCounts | kStorage | kDevices);
}

void Mirror::drop_hold_on_devices(const std::string& claim) {
  session_.drop_hold_on_devices(claim);
  const auto* shown = catalog().find<ResourceClaim>(claim);
  if (shown == nullptr || !shown->allocation) observer_.wake(kDevices);
}

void Mirror::apply(Change change) {
  Warnings warnings;
  std::vector<Change> changes;
  changes.push_back(std::move(change));
  session_.apply(std::move(changes), warnings);
  monitor_.warn(warnings);
}

void Mirror::put(const ObjectKind& kind, const std::string& key, io::Field object, io::ListType type) {
  Warnings warnings;
  std::optional<Change> change;
  try {
    io::ObjectReader("the cluster", io::ObjectReader::Setting::kFile, warnings, [&](Change&& decoded, io::Field) {
      change = std::move(decoded);
    }).read(object, type);
  } catch (const InputError& error) {
    return put_unreadable(kind, key, object, error.what());
  }
  monitor_.warn(warnings);
  if (auto* pod = std::get_if<Pod>(&change.value())) return put_pod(key, std::move(*pod), object, "");
  if (auto* node = std::get_if<Node>(&*change)) return put_node(std::move(*node));
  auto* record = std::get_if<Record>(&*change);
  if (auto* claim = std::get_if<ResourceClaim>(record)) return put_resource_claim(std::move(*claim), object);
  if (auto* device_class = std::get_if<DeviceClass>(record)) return put_device_class(std::move(*device_class), object);
  put_other(kind, key, *std::move(change));
}

/// A newer Kubernetes may allow what this version cannot read. Leaving an object out must not let any pod through that
/// it would stop.
void Mirror::put_unreadable(const ObjectKind& kind, const std::string& key, io::Field object,
                            const std::string& fault) {
  monitor_.warn(fmt::format("a {} cannot be read", kind.name), fault);
  try {
    if (kind.is<Pod>()) return put_pod(key, io::decode_bare_pod(object), object, fault);
    if (kind.is<ResourceClaim>()) return put_resource_claim(io::decode_bare_claim(object, fault), object);
  } catch (const io::FieldError&) {  // Not even its requests, or its devices.
  }
  erase(kind, key);
  if (is_policy(kind)) unreadable_policy_[{kind.name, key}] = fault;
  if (kind.is<ResourceClaim>() || kind.is<DeviceTaintRule>()) unreadable_devices_.emplace(kind.plural, key);
}

void Mirror::put_pod(const std::string& key, Pod pod, io::Field object, std::string fault) {
  if (pod.node_name.empty()) {
    if (pod.terminating) return erase_pod(key);
    if (!store().has_profile(pod.spec->scheduler_name)) return observer_.rival_pending(key, pod);
    return observer_.pod_pending(key, std::move(pod), object, decode_verdict(object["status"]), std::move(fault));
  }
  const std::string node = pod.node_name;
  const host::SessionPod* known = find_bound(key);
  const Pod* before = known != nullptr && *known->site->name == node ? &known->cohort->pod : nullptr;
  const bool is_foreseen =
      before != nullptr && before->spec->requests == pod.spec->requests && before->spec->gpus == pod.spec->gpus;
  const bool counts_alike = before != nullptr && before->labels == pod.labels && before->terminating == pod.terminating;
  const unsigned changes = (known != nullptr && !is_foreseen ? kRoom : 0U) | (counts_alike ? 0U : kCounts);
  apply(std::move(pod));
  observer_.pod_bound(key, node);
  if (!is_foreseen) observer_.node_upset(node);
  observer_.wake(changes);
}

void Mirror::put_node(Node node) {
  const auto demands = [](const Node& each) {
    return std::tie(each.labels, each.allocatable, each.taints, each.unschedulable, each.registered_gpus);
  };
  const auto index = store().bound().find_node(node.name);
  if (index && store().nodes()[*index] == node) return;
  const bool filters_alike = index && demands(store().nodes()[*index]) == demands(node);
  const std::string name = node.name;
  apply(std::move(node));
  if (filters_alike) return;
  observer_.node_upset(name);
  observer_.room_opened(name);
  observer_.wake(kNodes);
}

void Mirror::put_resource_claim(ResourceClaim claim, io::Field object) {
  const std::string key = claim.key;
  const auto* before = catalog().find<ResourceClaim>(key);
  const bool is_foreign = claim.allocation && (before == nullptr || !before->allocation) &&
                          store().surroundings().assumed_devices.find(key) == nullptr;
  const std::string node = is_foreign ? claim.allocation->reach.node : "";
  put_other(kKindOf<ResourceClaim>, key, Record(std::move(claim)));
  observer_.resource_claim_changed(key, object);
  if (!node.empty()) observer_.node_upset(node);
}

void Mirror::put_device_class(DeviceClass device_class, io::Field object) {
  const std::string name = device_class.key;
  put_other(kKindOf<DeviceClass>, name, Record(std::move(device_class)));
  observer_.device_class_changed(name, object);
}

void Mirror::put_other(const ObjectKind& kind, const std::string& key, Change change) {
  unreadable_devices_.erase({kind.plural, key});
  unreadable_policy_.erase({kind.name, key});
  if (has_already(store().surroundings(), change)) return;
  apply(std::move(change));
  tell_of_change(kind, key);
  if (const Volume* volume = kind.is<Volume>() ? catalog().find<Volume>(key) : nullptr)
    observer_.claim_changed(volume->claim);
}

void Mirror::erase(const ObjectKind& kind, const std::string& key) {
  if (kind.is<Pod>()) return erase_pod(key);
  unreadable_policy_.erase({kind.name, key});
  unreadable_devices_.erase({kind.plural, key});
  apply(Removal::of(kind, key));
  if (kind.is<ResourceClaim>()) observer_.resource_claim_changed(key, std::nullopt);
  if (kind.is<DeviceClass>()) observer_.device_class_changed(key, std::nullopt);
  tell_of_change(kind, key);
}

void Mirror::erase_pod(const std::string& key) {
  if (const host::SessionPod* bound = find_bound(key)) {
    const bool held_devices = bound->is_assumed && asks_for_devices(bound->cohort->pod, catalog());
    if (!bound->is_assumed) observer_.room_opened(*bound->site->name);
    apply(Removal::of(kKindOf<Pod>, key));
    observer_.wake(kKindOf<Pod>.wakes | (held_devices ? kDevices : 0U));
  }
  observer_.pod_gone(key);
}

void Mirror::tell_of_change(const ObjectKind& kind, const std::string& key) {
  if (kind.is<Node>()) observer_.node_upset(key);
  if (kind.is<Claim>()) observer_.claim_changed(key);
  observer_.wake(kind.wakes);
}

}  // namespace stowage::kube
