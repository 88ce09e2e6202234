#include "controlplane/rollout/members.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "controlplane/ownership.h"
#include "controlplane/pod_owners.h"

namespace stowage::rollout {

std::string title_of_target(const Autoscaler& autoscaler) {
  return fmt::format("{} {}/{}", autoscaler.target_kind, autoscaler.ns(), autoscaler.target_name);
}

Members::Members(const Release& release, const RolloutDetails& details, Cluster& cluster, Warnings& warnings) {
  find_workloads(release, details, cluster, warnings);
  adopt_orphan_pods(cluster);
  find_pods(cluster);
}

void Members::find_workloads(const Release& release, const RolloutDetails& details, Cluster& cluster,
                             Warnings& warnings) {
  std::set<std::string> targets;
  absl::flat_hash_set<std::string_view> names;
  for (const ReleasedWorkload& each : release.workloads) names.insert(each.workload.pod.name);
  for (const Change& each : release.others) {
    if (const auto* autoscaler = std::get_if<Autoscaler>(std::get_if<Record>(&each))) {
      targets.insert(title_of_target(*autoscaler));
      names.insert(autoscaler->target_name);
    }
  }
  cluster.workloads.reserve(cluster.workloads.size() + release.workloads.size());
  std::map<std::string, Workload*> by_title;
  std::set<std::pair<Workload::Kind, std::string_view>> namesakes;
  for (Workload& each : cluster.workloads) {
    if (!names.contains(each.pod.name)) continue;
    by_title[title_of(each)] = &each;
    namesakes.emplace(each.kind, each.pod.name);
  }

  constexpr std::uint64_t kFirstStandInPosition = std::uint64_t{1} << 61;
  for (const ReleasedWorkload& each : release.workloads) {
    Member& member = members_.emplace_back(Member{&each});
    if (each.is_bare_pod) continue;
    targets.erase(title_of(each));
    Workload*& found = by_title[title_of(each)];
    if (found == nullptr) {
      if (release.guesses_namespace && namesakes.contains({each.workload.kind, each.workload.pod.name}))
        warnings.inform("these workloads are new, but have namesakes in other namespaces; is -n missing?",
                        title_of(each));
      found = &cluster.workloads.emplace_back(each.workload);
      found->replicas = 0;
      found->paused = false;
      found->pod.position = kFirstStandInPosition + members_.size();
    }
    member.in_cluster = found;
    member.is_stand_in = found->pod.position >= kFirstStandInPosition;
  }
  for (const std::string& target : targets) {
    const auto found = by_title.find(target);
    if (found == by_title.end() || !details.workloads.contains(target)) continue;
    members_.push_back(
        {&autoscaled_.emplace_back(ReleasedWorkload{*found->second, details.workloads.at(target)}), found->second});
  }
}

void Members::find_pods(const Cluster& cluster) {
  const Ownership ownership(cluster, run_in_one_range);
  absl::flat_hash_map<const Workload*, OwnedPods*> by_workload;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, Member*> bare_pods;
  for (Member& member : members_) {
    const Pod& pattern = member.manifest->workload.pod;
    if (member.in_cluster == nullptr) {
      bare_pods[{pattern.ns, pattern.name}] = &member;
      continue;
    }
    const auto sets = ownership.replica_sets_of(*member.in_cluster);
    member.replica_sets.assign(sets.begin(), sets.end());
    std::vector<const Workload*> controllers = member.replica_sets;
    controllers.push_back(member.in_cluster);
    for (const Workload* controller : controllers) {
      by_workload[controller] = by_position_[controller->pod.position] = &member.pods;
      for (const Pod* pod : ownership.pods_of(*controller)) by_position_[pod->position] = &member.pods;
    }
  }
  std::optional<PodOwners> owners;  // `Ownership` leaves out most terminating pods.
  for (const Pod& pod : cluster.pods) {
    if (const auto bare = bare_pods.empty() ? bare_pods.end() : bare_pods.find({pod.ns, pod.name});
        bare != bare_pods.end()) {
      bare->second->pod = &pod;
      by_position_[pod.position] = &bare->second->pods;
    }
    if (!pod.terminating) continue;
    if (!owners) owners.emplace(cluster);
    const Workload* deployment = owners->deployment_of(pod);
    const auto found = by_workload.find(deployment != nullptr ? deployment : owners->controller_of(pod));
    if (found != by_workload.end()) by_position_[pod.position] = found->second;
  }
}

bool Members::is_upgrade() const {
  return std::ranges::any_of(members_, [](const Member& each) {
    return !each.manifest->hook && (each.pods.active > 0 || (each.in_cluster != nullptr && !each.is_stand_in));
  });
}

}  // namespace stowage::rollout
