#include "controlplane/queue.h"

#include <fmt/format.h>

#include "controlplane/backlog_builder.h"
#include "controlplane/kueue/admit.h"

namespace stowage {

static Backlog own_backlog(const Cluster& cluster, const std::vector<Profile>& profiles, const SelectorOwners& owners,
                           Warnings& warnings, Preemption preemption, RangeRunner run,
                           std::optional<QuotaLedger>& quotas_left) {
  require_room_for_nodes(cluster.nodes.size());
  Backlog backlog(cluster, preemption);
  BacklogBuilder builder(backlog, profiles, owners, warnings);
  builder.add_cluster(run);
  quotas_left = builder.create_pods_under_quotas();
  builder.order_queue();
  return backlog;
}

void require_room_for_nodes(std::size_t nodes) {
  if (nodes > kMostNodes) throw InputError(fmt::format("the input has more than {} nodes", kMostNodes));
}

Backlog make_backlog(const Cluster& cluster, const std::vector<Profile>& profiles, Warnings& warnings,
                     Preemption preemption, RangeRunner run) {
  std::optional<QuotaLedger> quotas_left;
  return own_backlog(cluster, profiles, SelectorOwners(cluster, run), warnings, preemption, run, quotas_left);
}

Backlog make_backlog(const Cluster& cluster, const std::vector<Profile>& profiles, const SelectorOwners& owners,
                     GivenPods pods, Warnings& warnings, Preemption preemption) {
  Backlog backlog(cluster, preemption);
  BacklogBuilder builder(backlog, profiles, owners, warnings);
  builder.add_given(std::move(pods));
  builder.create_pods_under_quotas();
  builder.order_queue();
  return backlog;
}

std::shared_ptr<const Backlog> admit_again(const std::shared_ptr<const Backlog>& backlog, const Plan& plan,
                                           Warnings& warnings) {
  if (backlog->admissions() == nullptr) return nullptr;
  std::optional<Admissions::Round> round = kueue::review_trials(*backlog, plan, warnings);
  if (!round) return nullptr;
  const auto next = std::make_shared<Backlog>(backlog->cluster(), backlog->preemption());
  // No pod is added, so none needs a profile or an owner.
  const std::vector<Profile> profiles;
  const SelectorOwners owners;
  Warnings repeated;
  BacklogBuilder builder(*next, profiles, owners, repeated);
  builder.add_queue_of(
      backlog, backlog->bound_pods(), [](NodeIndex node) { return node; }, std::nullopt);
  builder.continue_with(*std::move(round));
  builder.order_queue();
  return next;
}

QueueTemplate::QueueTemplate(const Cluster& cluster, const std::vector<Profile>& profiles, Warnings& warnings,
                             Preemption preemption, RangeRunner run)
    : profiles_(profiles),
      owners_(cluster, run),
      original_nodes_(cluster.nodes.size()),
      original_(
          std::make_shared<Backlog>(own_backlog(cluster, profiles, owners_, warnings, preemption, run, quotas_))) {}

Backlog QueueTemplate::make(std::span<const NodeIndex> origins, std::vector<BoundPod> bound,
                            std::span<const Replicas> further, Warnings& warnings) const {
  std::vector<NodeIndex> indices;
  const auto index_now = [&](NodeIndex origin) {
    if (indices.empty()) {
      indices.resize(original_nodes_, kGoneNode);
      for (NodeIndex index{}; index < origins.size(); ++index) {
        if (origins[index] != kGoneNode) indices[origins[index]] = index;
      }
    }
    return indices[origin];
  };
  Backlog backlog(original_->cluster(), original_->preemption());
  BacklogBuilder builder(backlog, profiles_, owners_, warnings);
  builder.add_queue_of(original_, std::move(bound), index_now, quotas_);
  for (const Replicas& replicas : further) builder.add(replicas);
  builder.create_pods_under_quotas();
  builder.order_queue();
  return backlog;
}

Backlog QueueTemplate::make_instead(GivenPods pods, Warnings& warnings) const {
  if (original_->policy() != nullptr) pods.latest_start = original_->now();
  pods.reclaims = original_->reclaims();
  for (Replicas& each : pods.pending) {
    if (each.workload == nullptr && each.owner_selector == nullptr)
      each.owner_selector = owners_.selector_of_owner(*each.pod);
  }
  return make_backlog(original_->cluster(), profiles_, owners_, std::move(pods), warnings, original_->preemption());
}

}  // namespace stowage
