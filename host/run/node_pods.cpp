#include "host/run/node_pods.h"

#include <algorithm>

namespace stowage::host {

bool is_more_important(const PodOnNode& a, const PodOnNode& b) {
  if (a.priority != b.priority) return a.priority > b.priority;
  if ((a.gang != nullptr) != (b.gang != nullptr)) return a.gang != nullptr;
  if (a.started != b.started) return a.started < b.started;
  return a.started == kNotStarted ? b.arrived_before(a) : a.arrived_before(b);
}

void NodePods::start() {
  if (priorities_) return;
  const Cluster& objects = cluster_.backlog().cluster();
  priorities_.emplace(objects);
  budgets_ = cluster_.bound_pods().budgets_in(objects.catalog);
  by_node_.resize(cluster_.nodes().rows());
  is_loaded_.resize(by_node_.size());
  for (std::size_t i = 0; i < plan_.steps().size(); ++i) {
    const Plan::Step& step = plan_.steps()[i];
    assert_that(step.kind == Plan::Step::Kind::kPlace, "no pod leaves a node before one has been loaded");
    const NodeId node = cluster_.nodes().id_of(step.node);
    insert(queued(step.pod, node, i), node);
  }
}

std::span<const PodOnNode> NodePods::load(NodeId node) {
  start();
  if (!is_loaded_[node]) {
    is_loaded_[node] = true;
    cluster_.bound_pods().for_each_on(cluster_.nodes().index_of(node), [&](const BoundPod& pod) {
      const Likeness& like = likeness_of(*pod.pod);
      by_node_[node].push_back({pod, &like.load, cluster_.backlog().gang_of(*pod.pod), like.priority, like.budgets});
    });
    std::ranges::sort(by_node_[node], is_more_important);
  }
  return by_node_[node];
}

bool NodePods::are_making_way(NodeId node, std::int32_t priority) {
  return std::ranges::any_of(load(node),
                             [&](const PodOnNode& each) { return each.pod->is_preempted && each.priority < priority; });
}

PodOnNode NodePods::queued(PodIndex pod, NodeId node, std::size_t step) const {
  const PodRange& range = cluster_.range_of(pod);
  return queued(pod, *range.entry, cluster_.pod_class(range.class_id), node, step);
}

PodOnNode NodePods::foreign(const ForeignNominee& nominee, NodeId node) {
  load(node);
  return {nominee.on(cluster_.nodes().index_of(node)), &likeness_of(*nominee.pod).load, nullptr, nominee.priority};
}

const NodePods::Likeness& NodePods::likeness_of(const Pod& pod) {
  auto& [latest_pod, latest] = latest_by_spec_[pod.spec.get()];
  if (latest_pod != nullptr && are_counted_alike(*latest_pod, pod)) return *latest;
  const Likeness*& known = by_pod_[&pod];
  if (known != nullptr) return *known;

  Likeness& like =
      storage_.emplace_back(Likeness{cluster_.classes().load_of(pod), {}, priorities_->priority_of(*pod.spec)});
  latest_pod = &pod;
  latest = &like;
  std::vector<const DisruptionBudget*> candidates;
  if (!pod.labels.empty()) budgets_->find_candidates(pod.ns, pod.labels, candidates);
  for (const DisruptionBudget* budget : candidates) {
    if (budget->ns() == pod.ns && budget->selector.matches(pod.labels)) like.budgets.push_back(budget);
  }
  return *(known = &like);
}

void NodePods::insert(PodOnNode pod, NodeId node) {
  pod.budgets = likeness_of(*pod.pod).budgets;
  std::vector<PodOnNode>& all = by_node_[node];
  all.insert(std::ranges::lower_bound(all, pod, is_more_important), pod);
}

void NodePods::erase(const PodOnNode& pod, NodeId node) {
  std::vector<PodOnNode>& all = by_node_[node];
  const auto found = std::ranges::find_if(all, [&](const PodOnNode& each) { return each.is_same_as(pod); });
  assert_that(found != all.end(), "a pod that leaves a node is listed on it");
  all.erase(found);
}

}  // namespace stowage::host
