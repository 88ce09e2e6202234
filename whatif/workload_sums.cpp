#include "whatif/workload_sums.h"

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

namespace stowage::whatif {
namespace {

class WorkloadTally {
 public:
  explicit WorkloadTally(const Backlog& backlog) : owners_(backlog.cluster()) {}

  WorkloadSum& of(const std::string& workload) {
    constexpr std::string_view kBare = "Pod ";
    const std::string name =
        workload.starts_with(kBare)
            ? "Pods without a controller in " + workload.substr(kBare.size(), workload.find('/') - kBare.size())
            : workload;
    return sums_.try_emplace(name, WorkloadSum{name}).first->second;
  }

  WorkloadSum& of(const Pod& pod) { return of(title_of_workload(pod, owners_)); }

  WorkloadSum& of(const QueueEntry& entry) {
    const Workload* workload = entry.workload;
    if (workload == nullptr) return of(*entry.pod);
    const Pod& pod = workload->pod;
    if (const std::string_view maker = workload->made_by; !maker.empty())
      return of(fmt::format("{} {}/{}", maker.substr(0, maker.find_first_of("./")), pod.ns,
                            maker.substr(maker.find('/') + 1)));
    if (is_of_kind(pod.owner, Workload::Kind::kDeployment)) return of(pod);
    return of(fmt::format("{} {}", name_of(workload->kind), pod.qualified_name()));
  }

  void count_running(const Pod& pod) {
    if (pod.terminating) return;
    WorkloadSum& sum = of(pod);
    ++sum.pods;
    ++sum.kept;
  }

  void count_victims(const Plan& plan) {
    for (const BoundPod& victim : plan.evicted()) {
      if (victim.pod->terminating) continue;
      WorkloadSum& sum = of(*victim.pod);
      --sum.kept;
      ++sum.preempted;
      if (sum.reason.empty()) sum.reason = "Preempted by other pods.";
    }
  }

  std::vector<WorkloadSum> worst_first(bool keeps_untouched) && {
    std::vector<WorkloadSum> sums;
    for (auto& [name, sum] : sums_) {
      if (sum.pods > 0 && (keeps_untouched || sum.lacking() > 0 || sum.moved > 0)) sums.push_back(std::move(sum));
    }
    std::ranges::sort(sums, {}, [](const WorkloadSum& each) {
      return std::tuple(static_cast<double>(each.kept) / static_cast<double>(each.pods), -each.lacking(), -each.moved,
                        -each.pods, std::string_view(each.name));
    });
    return sums;
  }

 private:
  PodOwners owners_;
  absl::flat_hash_map<std::string, WorkloadSum> sums_;
};

}  // namespace

std::vector<WorkloadSum> sum_up_queue(const Backlog& backlog, const Plan& plan) {
  WorkloadTally tally(backlog);
  for (const QueueEntry& entry : backlog.queue()) {
    WorkloadSum& sum = tally.of(entry);
    sum.pods += entry.count;
    for (PodIndex pod = entry.first; (pod = plan.next_placed(pod, entry.end())) < entry.end(); ++pod) ++sum.kept;
    const PodIndex unplaced = plan.next_unplaced(entry.first, entry.end());
    if (unplaced < entry.end() && sum.reason.empty()) sum.reason = plan.reason(unplaced);
  }
  return std::move(tally).worst_first(true);
}

std::vector<WorkloadSum> sum_up_victims(const Backlog& backlog, const Plan& plan) {
  if (plan.evicted().empty()) return {};
  WorkloadTally tally(backlog);
  for (const BoundPod& each : backlog.bound_pods()) tally.count_running(*each.pod);
  tally.count_victims(plan);
  return std::move(tally).worst_first(false);
}

std::vector<WorkloadSum> sum_up_drain(const DrainAnswer& answer, const Backlog& backlog, const Plan& plan) {
  WorkloadTally tally(backlog);
  for (const DrainAnswer::Move& move : answer.moves) {
    WorkloadSum& sum = tally.of(move.workload);
    ++sum.pods;
    sum.kept += move.to.empty() ? 0 : 1;
    sum.moved += move.to.empty() ? 0 : 1;
    if (sum.reason.empty()) sum.reason = move.reason;
  }
  for (const BoundPod& each : backlog.bound_pods()) {
    // One that is stuck on its node, or that its template has bound to another, is counted already.
    if (answer.move_of(each.qualified_name()) == nullptr) tally.count_running(*each.pod);
  }
  tally.count_victims(plan);
  return std::move(tally).worst_first(false);
}

}  // namespace stowage::whatif
