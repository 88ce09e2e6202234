#include "host/session/session_pods.h"

#include <algorithm>

#include "model/names.h"

namespace stowage::host {

std::optional<NodeIndex> SessionPods::find_node(const std::string& name) const {
  const auto site = sites_.find(name);
  return site == sites_.end() ? std::nullopt : site->second.node;
}

void SessionPods::node_added(const std::string& name) {
  Site& site = site_named(name);
  site.node = static_cast<NodeIndex>(sites_by_node_.size());
  sites_by_node_.push_back(&site);
  without_node_ -= site.pods.size();
}

void SessionPods::node_removed(NodeIndex node) {
  Site& site = *std::exchange(sites_by_node_[node], sites_by_node_.back());
  sites_by_node_.back()->node = node;
  sites_by_node_.pop_back();
  site.node.reset();
  without_node_ += site.pods.size();
  drop_if_unused(site);
}

Site& SessionPods::site_named(const std::string& name) {
  auto& [key, site] = *sites_.try_emplace(name).first;
  site.name = &key;
  return site;
}

SessionPod& SessionPods::put(std::string name, Cohort& cohort, Site& site, std::uint64_t position) {
  auto& [key, pod] = *pods_.try_emplace(std::move(name)).first;
  pod.name = name_in(key);
  if (pod.cohort == &cohort && pod.site == &site) return pod;
  if (pod.cohort != &cohort) {
    if (pod.cohort != nullptr) leave_cohort(pod);
    pod.cohort = &cohort;
    pod.place_in_cohort = static_cast<std::uint32_t>(cohort.members.size());
    cohort.members.push_back(&pod);
  }
  if (pod.site != &site) {
    if (pod.site != nullptr) leave_site(pod);
    pod.site = &site;
    pod.position = position;
    pod.gpu_shares.reset();
    site.pods.push_back(&pod);
    without_node_ += site.node ? 0 : 1;
  }
  if (site.node) on_change_(*site.node);
  return pod;
}

void SessionPods::erase(const std::string& name) {
  const auto found = pods_.find(name);
  if (found == pods_.end()) return;
  leave_cohort(found->second);
  leave_site(found->second);
  pods_.erase(found);
}

SessionPod* SessionPods::find(const std::string& name) {
  const auto found = pods_.find(name);
  return found == pods_.end() ? nullptr : &found->second;
}

void SessionPods::for_each_on(NodeIndex node, Visitor visit) const {
  for (const SessionPod* pod : sites_by_node_[node]->pods) visit(pod->as_bound_pod());
}

std::span<const BoundPod> SessionPods::of_concern(absl::FunctionRef<Concerns()> concerns) {
  concerned_.clear();
  if (pods_.empty()) return {};
  for (const Cohort* cohort : cohorts_.of_concern(concerns())) {
    for (const SessionPod* pod : cohort->members) {
      if (pod->site->node) concerned_.push_back(pod->as_bound_pod());
    }
  }
  return concerned_;
}

void SessionPods::leave_cohort(const SessionPod& pod) {
  std::vector<SessionPod*>& members = pod.cohort->members;
  members[pod.place_in_cohort] = members.back();
  members.back()->place_in_cohort = pod.place_in_cohort;
  members.pop_back();
  if (members.empty()) cohorts_.drop(*pod.cohort);
}

void SessionPods::leave_site(const SessionPod& pod) {
  pod.site->pods.erase(std::ranges::find(pod.site->pods, &pod));
  if (pod.site->node) {
    on_change_(*pod.site->node);
  } else {
    --without_node_;
    drop_if_unused(*pod.site);
  }
}

void SessionPods::drop_if_unused(const Site& site) {
  if (site.pods.empty()) sites_.erase(sites_.find(*site.name));
}

}  // namespace stowage::host
