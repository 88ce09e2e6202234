#include "controlplane/rollout/members.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "controlplane/ownership.h"
#include "controlplane/pod_owners.h"

namespace stowage::rollout {
namespace {

constexpr std::uint64_t kFirstStandInPosition = std::uint64_t{1} << 61;

/// The next run of a CronJob of the release has the release's template, and not the cluster's.
void drop_replaced_runs(const Release& release, Cluster& cluster) {
  std::set<std::pair<std::string_view, std::string_view>> scheduled;
  for (const ReleasedWorkload& each : release.workloads) {
    if (each.object && each.object->state == OperatorObject::State::kNextRun)
      scheduled.emplace(each.workload.pod.ns, each.workload.made_by);
  }
  std::erase_if(cluster.workloads, [&](const Workload& each) {
    return scheduled.contains({each.pod.ns, each.made_by});
  });
}

Workload& add_stand_in(const Workload& workload, Cluster& cluster) {
  Workload& added = cluster.workloads.emplace_back(workload);
  added.replicas = 0;
  added.paused = false;
  added.pod.position = kFirstStandInPosition + cluster.workloads.size();
  return added;
}

}  // namespace

std::string title_of_target(const Autoscaler& autoscaler) {
  return fmt::format("{} {}/{}", autoscaler.target_kind, autoscaler.ns(), autoscaler.target_name);
}

Members::Members(const Release& release, const RolloutDetails& details, Cluster& cluster, Warnings& warnings) {
  drop_replaced_runs(release, cluster);
  find_workloads(release, details, cluster, warnings);
  find_implied_workloads(cluster);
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
  std::size_t stand_ins = 0;
  for (const ReleasedWorkload& each : release.workloads) stand_ins += each.object ? each.object->workloads.size() : 1;
  cluster.workloads.reserve(cluster.workloads.size() + stand_ins);
  std::map<std::string, Workload*> by_title;
  std::set<std::pair<Workload::Kind, std::string_view>> namesakes;
  for (Workload& each : cluster.workloads) {
    if (!names.contains(each.pod.name)) continue;
    by_title[title_of(each)] = &each;
    namesakes.emplace(each.kind, each.pod.name);
  }

  for (const ReleasedWorkload& each : release.workloads) {
    Member& member = members_.emplace_back(Member{&each});
    if (each.is_bare_pod || each.object) continue;
    targets.erase(title_of(each));
    Workload*& found = by_title[title_of(each)];
    if (found == nullptr) {
      if (release.guesses_namespace && namesakes.contains({each.workload.kind, each.workload.pod.name}))
        warnings.inform("these workloads are new, but have namesakes in other namespaces; is -n missing?",
                        title_of(each));
      found = &add_stand_in(each.workload, cluster);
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

void Members::find_implied_workloads(Cluster& cluster) {
  if (std::ranges::none_of(members_, [](const Member& each) { return each.manifest->object.has_value(); })) return;
  absl::flat_hash_map<std::string, const Workload*> by_title;
  for (const Workload& each : cluster.workloads) by_title[title_of(each)] = &each;
  for (Member& member : members_) {
    const std::optional<OperatorObject>& object = member.manifest->object;
    if (!object) continue;
    for (const Workload& each : object->workloads) {
      const Workload*& found = by_title[title_of(each)];
      if (found == nullptr && object->is_played()) found = &add_stand_in(each, cluster);
      if (found != nullptr) member.implied.push_back(found);
    }
  }
}

void Members::find_pods(const Cluster& cluster) {
  const Ownership ownership(cluster, run_in_one_range);
  absl::flat_hash_map<const Workload*, OwnedPods*> by_workload;
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, Member*> bare_pods;
  for (Member& member : members_) {
    const Pod& pattern = member.manifest->workload.pod;
    if (member.manifest->is_bare_pod) {
      bare_pods[{pattern.ns, pattern.name}] = &member;
      continue;
    }
    std::vector<const Workload*> controllers = member.implied;
    if (member.in_cluster != nullptr) {
      const auto sets = ownership.replica_sets_of(*member.in_cluster);
      controllers = member.replica_sets = {sets.begin(), sets.end()};
      controllers.push_back(member.in_cluster);
    }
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
    const auto exists = [](const Workload* workload) { return workload->pod.position < kFirstStandInPosition; };
    return !each.manifest->hook && (each.pods.active > 0 || (each.in_cluster != nullptr && !each.is_stand_in) ||
                                    std::ranges::any_of(each.implied, exists));
  });
}

}  // namespace stowage::rollout
