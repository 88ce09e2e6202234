#include "host/session/trials.h"

#include <algorithm>
#include <numeric>

#include "controlplane/kueue/admit.h"
#include "host/pack/team.h"
#include "host/run/caveats.h"

namespace stowage::host {

Trials::Trials(Cluster& cluster, const std::vector<Profile>& profiles, const PlaceOptions& options, Warnings& warnings)
    : nodes_(cluster.nodes),
      may_share_gpus_(cluster.may_share_gpus),
      driver_({options.backend, options.threads, options.seed, options.tuning}, Driver::Use::kTrials),
      origins_(cluster.nodes.size()) {
  kernels::with_threads(driver_options(options, cluster).threads,
                        [&] { queue_.emplace(cluster, profiles, warnings, options.preemption, run_on_team); });
  pods_.emplace(queue_->original());
  may_share_gpus_ |= original().shares_gpus();
  for (const Node& node : nodes_) may_share_gpus_ |= node.registered_gpus != nullptr;
  std::iota(origins_.begin(), origins_.end(), NodeIndex{});
}

NodeIndex Trials::add_node(Node node) {
  require_room_for_nodes(nodes_.size() + 1);
  push_node(std::move(node), kGoneNode);
  journal_.record([this] { pop_node(); });
  return static_cast<NodeIndex>(nodes_.size() - 1);
}

void Trials::change_node(NodeIndex index, Node node) {
  journal_.record([this, index, before = nodes_[index]] { replace_node(index, before); });
  replace_node(index, std::move(node));
}

void Trials::remove_node(NodeIndex index) {
  while (!pods_->on(index).empty()) depart(pods_->on(index).back());
  const auto last = static_cast<NodeIndex>(nodes_.size() - 1);
  const NodeIndex origin = origins_[index];
  swap_nodes(index, last);
  journal_.record([this, index, last, origin, node = pop_node()] {
    push_node(node, origin);
    swap_nodes(index, last);
  });
}

Trials::Slot Trials::bind(const Pod& pod, NodeIndex node) { return bind({&pod, node, pod.name, pod.started}); }

Trials::Slot Trials::bind(const BoundPod& pod) {
  const Slot slot = pods_->add(pod);
  may_share_gpus_ |= pod.pod->spec->gpus != nullptr;
  count(slot, 1);
  journal_.record([this, slot] {
    count(slot, -1);
    pods_->drop_last();
  });
  return slot;
}

void Trials::depart(Slot pod) {
  count(pod, -1);
  journal_.record([this, pod] { count(pod, 1); });
}

Placement Trials::run(std::span<const Replicas> further, Warnings& warnings) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<BoundPod> bound;
  if (driver_.backend() == BackendKind::kReference || kueue::is_in(queue_->original().cluster().catalog))
    bound = pods_->list(nodes_.size());
  auto backlog = std::make_shared<const Backlog>(queue_->make(origins_, std::move(bound), further, warnings));
  JobResult result;
  for (auto next = backlog; next; next = admit_again(backlog, result.plan, warnings)) {
    backlog = next;
    result = driver_.run({.backlog = *backlog, .bound_pods = *pods_, .trial = backlog}, warnings);
    compilations_ += result.kept_classes ? 0 : 1;
  }
  Placement placement = conclude(backlog, std::move(result), driver_, start, warnings);
  for (const Node& node : nodes_) add_node_caveats(node, warnings);
  return placement;
}

Placement Trials::run_only(GivenPods pods, bool lists_bound_pods, Warnings& warnings) {
  const auto start = std::chrono::steady_clock::now();
  const auto awaits_admission = [](const Replicas& each) { return each.pod->awaits_admission; };
  const bool admits = original().admissions() != nullptr && std::ranges::any_of(pods.pending, awaits_admission);
  if (admits) pods.submitted_to_kueue = original().admissions()->workloads;
  if (admits || lists_bound_pods || driver_.backend() == BackendKind::kReference)
    pods.bound = pods_->list(nodes_.size());
  if (queue_->original().cluster().catalog.has_any<ResourceQuota>()) {
    Concerns namespaces;
    for (const Replicas& each : pods.pending) namespaces.traits.push_back(label_bucket(each.pod->ns));
    pods_->collect(namespaces, pods.users_of_quotas);
  }
  auto backlog = std::make_shared<const Backlog>(queue_->make_instead(std::move(pods), warnings));
  JobResult result;
  for (auto next = backlog; next; next = admit_again(backlog, result.plan, warnings)) {
    backlog = next;
    result =
        driver_.run({.backlog = *backlog, .bound_pods = *pods_, .trial = backlog, .keeps_classes = false}, warnings);
    ++compilations_;
  }
  return conclude(backlog, std::move(result), driver_, start, warnings);
}

void Trials::push_node(Node node, NodeIndex origin) {
  may_share_gpus_ |= node.registered_gpus != nullptr;
  nodes_.push_back(std::move(node));
  origins_.push_back(origin);
  pods_->add_node();
  driver_.node_added();
}

Node Trials::pop_node() {
  Node node = std::move(nodes_.back());
  nodes_.pop_back();
  origins_.pop_back();
  pods_->drop_last_node();
  driver_.node_removed(static_cast<NodeIndex>(nodes_.size()), node);
  return node;
}

void Trials::swap_nodes(NodeIndex a, NodeIndex b) {
  std::swap(nodes_[a], nodes_[b]);
  std::swap(origins_[a], origins_[b]);
  pods_->swap_nodes(a, b);
  driver_.nodes_swapped(a, b);
}

void Trials::replace_node(NodeIndex index, Node node) {
  may_share_gpus_ |= node.registered_gpus != nullptr;
  std::swap(nodes_[index], node);
  driver_.node_replaced(index, std::move(node));
}

void Trials::count(Slot pod, int sign) {
  pods_->count(pod, sign);
  driver_.count((*pods_)[pod], sign);
}

}  // namespace stowage::host
