#include "controlplane/borrowers.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "model/policy_wording.h"

namespace stowage {
namespace {

class BorrowerTeller {
 public:
  BorrowerTeller(const Backlog& backlog, const PolicyReport& report, Plan& plan)
      : backlog_(backlog), queues_(report.queues), plan_(plan) {}

  void tell(const QueueEntry& entry) {
    for (PodIndex pod = entry.first, end{}; (pod = plan_.next_unplaced(pod, entry.end())) < entry.end(); pod = end) {
      end = plan_.next_with_other_outcome(pod, entry.end());
      const std::string_view sentence = sentence_for(entry, plan_.reasons()[plan_.reason_id(pod)]);
      if (sentence.empty()) continue;
      Explanation reason = plan_.reasons()[plan_.reason_id(pod)];
      reason.text += sentence;
      plan_.refuse(pod, end, plan_.add_reason(std::move(reason)));
    }
  }

 private:
  static double scale_of(std::string_view resource) { return resource == kCpu ? 1000 : 1; }

  std::string_view sentence_for(const QueueEntry& entry, const Explanation& reason) {
    const QueueId holder = policy_.queues()[policy_.queue_of(*entry.pod)].holder;
    for (std::size_t unit = 0; holder != kRootQueue && unit < queues_[holder].resources.size(); ++unit) {
      const PolicyReport::Resource& own = queues_[holder].resources[unit];
      const double request = static_cast<double>(entry.pod->spec->requests.held.amount(own.name)) / scale_of(own.name);
      const auto is_shortage = [&](const auto& each) { return each.first == shortage_of(own.name); };
      constexpr double kRounding = 1 + 1e-12;
      if (own.used + request > own.entitlement.value_or(0) * kRounding ||
          std::ranges::none_of(reason.nodes_by_objection, is_shortage)) {
        continue;
      }
      const auto [known, is_new] = sentences_.try_emplace({holder, unit, entry.may_reclaim});
      if (is_new) known->second = describe_borrowers(holder, unit, entry.may_reclaim);
      if (!known->second.empty()) return known->second;
    }
    return "";
  }

  /// A queue is named only if none of its descendants is.
  std::string describe_borrowers(QueueId claimant, std::size_t unit, bool may_reclaim) const {
    std::vector<bool> is_passed_over(queues_.size());
    const auto pass_over = [&](QueueId id) {
      for (; !is_passed_over[id]; id = policy_.queues()[id].parent_id) is_passed_over[id] = true;
    };
    pass_over(claimant);
    std::vector<Loan> loans;
    const std::string& resource = queues_.front().resources[unit].name;
    for (QueueId id = queues_.size(); id-- > 0;) {
      const double borrowed = queues_[id].resources[unit].borrowed;
      if (is_passed_over[id] || borrowed <= 0) continue;
      loans.push_back({queues_[id].name, borrowed * scale_of(resource)});
      pass_over(id);
    }
    return loans.empty() ? "" : describe_loans("Queue", resource, std::move(loans), may_reclaim);
  }

  const Backlog& backlog_;
  const Policy& policy_ = *backlog_.policy();
  const std::vector<PolicyReport::Queue>& queues_;
  Plan& plan_;
  std::map<std::tuple<QueueId, std::size_t, bool>, std::string> sentences_;
};

}  // namespace

bool may_be_reclaimed(const Pod& pod, std::int32_t priority, const Policy& policy) {
  constexpr std::int32_t kHighestUserPriority = 1'000'000'000;
  if (pod.is_static || pod.terminating || priority > kHighestUserPriority || pod.owner.kind == "DaemonSet")
    return false;
  const Policy::Branch& queue = policy.queues()[policy.queue_of(pod)];
  return queue.holder != kRootQueue && queue.is_reclaimable;
}

void tell_of_borrowers(const Backlog& backlog, const PolicyReport& report, Plan& plan) {
  if (!backlog.policy()->has_quotas()) return;
  BorrowerTeller teller(backlog, report, plan);
  for (const QueueEntry& entry : backlog.queue()) teller.tell(entry);
}

}  // namespace stowage
