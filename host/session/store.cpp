#include "host/session/store.h"

#include <algorithm>

#include <fmt/format.h>

#include "controlplane/implied_workloads.h"
#include "host/run/caveats.h"

namespace stowage::host {

Store::Store(std::vector<Profile> profiles, Driver& driver)
    : driver_(driver), first_profiles_(profiles), profiles_(std::move(profiles)), bound_(no_bound_pods()) {
  surroundings_.gpu_policy = driver.options().gpu_policy;
}

SessionPods Store::no_bound_pods() {
  return SessionPods([this](NodeIndex node) { driver_.pods_changed(node); });
}

void Store::require_room(std::size_t nodes, std::size_t pods) const {
  if (surroundings_.nodes.size() + nodes <= kMostNodes && pod_count() + pods <= kMostPendingPods) return;
  throw InputError(
      fmt::format("could take the cluster past the limit of {} nodes or {} pods", kMostNodes, kMostPendingPods));
}

void Store::apply(Change change, Warnings& warnings) {
  if (const Node* node = std::get_if<Node>(&change)) add_node_caveats(*node, warnings);
  if (const Pod* pod = std::get_if<Pod>(&change); pod != nullptr && lacks_gpu_shares(*pod))
    warnings.add(kUnrecordedGpusWarning, pod->qualified_name());
  std::visit(Overloaded{[&](Namespace& each) { surroundings_.namespaces[each.name] = std::move(each.labels); },
                        [&](NamedPriorityClass& each) { surroundings_.priority_classes[each.name] = each.definition; },
                        [&](Removal& removal) { remove(removal); }, [&](Reset&) { reset(); },
                        [&](auto& object) { upsert(std::move(object)); }},
             change);
}

bool Store::lacks_gpu_shares(const Pod& pod) {
  if (!pod.spec->gpus || pod.gpu_shares || pod.finished || pod.node_name.empty()) return false;
  const SessionPod* known = bound_.find(pod.qualified_name());
  return known == nullptr || !known->gpu_shares || *known->site->name != pod.node_name;
}

void Store::upsert(Node node) {
  surroundings_.may_share_gpus |= node.registered_gpus != nullptr;
  if (const auto index = bound_.find_node(node.name)) {
    std::swap(surroundings_.nodes[*index], node);
    driver_.node_replaced(*index, std::move(node));
  } else {
    bound_.node_added(surroundings_.nodes.emplace_back(std::move(node)).name);
    driver_.node_added();
  }
}

void Store::upsert(Pod pod) {
  std::string name = pod.qualified_name();
  if (!pod.finished && !pod.node_name.empty()) {
    unbound_.erase(name);
    if (auto admitted = admit(pod, surroundings_.catalog).pod) pod = *std::move(admitted);
    SessionPod& bound =
        bound_.put(std::move(name), bound_.cohort_of(pod), bound_.site_named(pod.node_name), take_position());
    note_gpus_of(pod);
    if (pod.gpu_shares || uids_differ(bound.uid, pod.uid)) bound.gpu_shares = pod.gpu_shares;
    bound.created = pod.created;
    bound.started = pod.started;
    bound.uid = pod.uid;
    bound.is_assumed = false;
    bound.is_unready = pod.is_unready;
    bound.is_starting = pod.is_starting;
    bound.has_empty_dir = pod.has_empty_dir;
    bound.prerequisites.reset();
    bound.if_released.reset();
    return;
  }

  // A watch can still show a pod as pending while its bind is on the way.
  SessionPod* bound = bound_.find(name);
  const bool stays_assumed =
      bound != nullptr && bound->is_assumed && !pod.finished && !uids_differ(bound->uid, pod.uid);
  if (!stays_assumed) unbind(name);
  std::unique_ptr<Pod>& stored = stays_assumed ? bound->if_released : unbound_[name];
  pod.position = stored && !uids_differ(stored->uid, pod.uid) ? stored->position : take_position();
  stored = std::make_unique<Pod>(std::move(pod));
}

void Store::upsert(Workload workload) {
  const bool is_implied = !workload.made_by.empty();
  const auto [entry, is_new] =
      (is_implied ? implied_ : workloads_).try_emplace({workload.kind, workload.pod.ns, workload.pod.name});
  workload.pod.position = is_new ? take_position() : entry->second.pod.position;
  if (is_implied) {
    if (workload.made_by != entry->second.made_by)
      implied_by_[workload.pod.ns + '/' + workload.made_by].push_back(entry->first);
    entry->second = std::move(workload);
    return;
  }
  if (!is_new) owners_.remove(entry->second);
  owners_.add(entry->second = std::move(workload));
}

void Store::upsert(Service service) {
  Service& stored = services_[{service.ns, service.name}];
  owners_.remove(stored);
  owners_.add(stored = std::move(service));
}

void Store::upsert(Record record) { surroundings_.put(std::move(record)); }

void Store::upsert(Profiles given) {
  if (given.replace_all) profiles_.clear();
  for (Profile& profile : given.profiles) {
    remove({.kind = Removal::Kind::kProfile, .name = profile.name});
    profiles_.push_back(std::move(profile));
  }
}

void Store::remove(const Removal& removal) {
  const std::string& name = removal.name;
  const auto remove_owner = [&](auto& objects, const auto& key) {
    if (const auto removed = objects.extract(key)) owners_.remove(removed.mapped());
  };
  switch (removal.kind) {
    case Removal::Kind::kNode:
      if (const auto index = bound_.find_node(name)) remove_node(*index);
      break;
    case Removal::Kind::kPod: remove_pod(removal.key()); break;
    case Removal::Kind::kRecord: surroundings_.erase(removal.record_kind, removal.key()); break;
    case Removal::Kind::kWorkload: remove_owner(workloads_, std::tuple(removal.workload_kind, removal.ns, name)); break;
    case Removal::Kind::kImplied: remove_implied(removal); break;
    case Removal::Kind::kService: remove_owner(services_, std::pair(removal.ns, name)); break;
    case Removal::Kind::kNamespace: surroundings_.namespaces.erase(name); break;
    case Removal::Kind::kPriorityClass: surroundings_.priority_classes.erase(name); break;
    case Removal::Kind::kProfile: std::erase_if(profiles_, [&](const Profile& each) { return each.name == name; });
  }
}

void Store::remove_implied(const Removal& removal) {
  const auto keys = implied_by_.extract(removal.key());
  if (!keys) return;
  for (const WorkloadKey& key : keys.mapped()) {
    const auto found = implied_.find(key);
    if (found != implied_.end() && found->second.made_by == removal.name) implied_.erase(found);
  }
}

void Store::remove_pod(const std::string& name) {
  unbind(name);
  unbound_.erase(name);
}

void Store::unbind(const std::string& name) {
  surroundings_.assumed_claims.release(name);
  surroundings_.assumed_devices.release(name);
  bound_.erase(name);
}

void Store::remove_node(NodeIndex index) {
  std::vector<Node>& nodes = surroundings_.nodes;
  std::swap(nodes[index], nodes.back());
  const Node before = std::move(nodes.back());
  nodes.pop_back();
  for (auto& [queue, turns] : surroundings_.last_turns) turns.erase(before.name);
  bound_.node_removed(index);
  driver_.node_removed(index, before);
}

void Store::reset() {
  driver_.forget_all();
  profiles_ = first_profiles_;
  surroundings_ = {.gpu_policy = surroundings_.gpu_policy};
  bound_ = no_bound_pods();
  owners_ = {};
  unbound_.clear();
  workloads_.clear();
  implied_.clear();
  implied_by_.clear();
  services_.clear();
}

void Store::assume(std::string name, Cohort& cohort, Site& site, const Pod& pod,
                   std::shared_ptr<const Prerequisites> prerequisites) {
  if (prerequisites) {
    for (const ClaimBinding& binding : prerequisites->claims)
      surroundings_.assumed_claims.assume(binding, name, *site.name);
    surroundings_.assumed_devices.assume(prerequisites->devices, name);
  }
  auto was_stored = unbound_.empty() ? decltype(unbound_)::node_type() : unbound_.extract(name);
  SessionPod& bound = bound_.put(std::move(name), cohort, site, take_position());
  bound.created = pod.created;
  bound.uid = pod.uid;
  bound.is_assumed = true;
  note_gpus_of(pod);
  bound.gpu_shares = prerequisites ? prerequisites->gpus : nullptr;
  bound.prerequisites = std::move(prerequisites);
  if (was_stored) bound.if_released = std::move(was_stored.mapped());
}

bool Store::release(const std::string& name) {
  SessionPod* bound = bound_.find(name);
  if (bound == nullptr || !bound->is_assumed) return false;
  if (bound->if_released) unbound_[name] = std::move(bound->if_released);
  unbind(name);
  return true;
}

std::vector<const Workload*> Store::workloads() const {
  std::vector<const Workload*> all;
  for (const auto& [key, workload] : workloads_) all.push_back(&workload);
  for (const auto& [key, workload] : implied_) all.push_back(&workload);
  std::ranges::sort(all, {}, [](const Workload* each) { return each->pod.position; });
  return all;
}

Cluster Store::copy_objects() const {
  Cluster copy;
  copy.pods.reserve(pod_count());
  for (const auto& [name, bound] : bound_.by_name()) {
    Pod& pod = copy.pods.emplace_back(bound.cohort->pod);
    pod.name = name.substr(pod.ns.size() + 1);
    pod.node_name = *bound.site->name;
    pod.created = bound.created;
    pod.started = bound.started;
    pod.position = bound.position;
    pod.gpu_shares = bound.gpu_shares;
    pod.is_unready = bound.is_unready;
    pod.is_starting = bound.is_starting;
    pod.has_empty_dir = bound.has_empty_dir;
  }
  for (const auto& [name, pod] : unbound_) copy.pods.push_back(*pod);
  std::ranges::sort(copy.pods, {}, &Pod::position);

  copy.workloads.reserve(workloads_.size() + implied_.size());
  for (const Workload* workload : workloads()) copy.workloads.push_back(*workload);
  settle_implied_workloads(copy.workloads);
  for (const auto& [key, service] : services_) copy.services.push_back(service);
  surroundings_.catalog.for_each<Autoscaler>([&](const Autoscaler& each) { copy.catalog.put(each); });
  return copy;
}

}  // namespace stowage::host
