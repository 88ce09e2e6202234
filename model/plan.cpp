#include "model/plan.h"

#include <algorithm>

#include "model/stable_hash.h"

namespace stowage {

void Plan::evict(const BoundPod& victim, PodIndex preemptor) {
  steps_.push_back({Step::Kind::kEvict, preemptor, victim.node, static_cast<std::uint32_t>(evicted_.size())});
  evicted_.push_back(victim);
  ++victims_by_preemptor_[preemptor];
}

void Plan::displace(PodIndex placed, bool is_in_gang, PodIndex preemptor) {
  if (!is_in_gang && victims_by_preemptor_[placed] > 0) {
    steps_.push_back({Step::Kind::kOust, preemptor, node(placed), placed});
    ousted_.insert(placed);
    ++victims_by_preemptor_[preemptor];
    return;
  }
  steps_.push_back({Step::Kind::kWithdraw, preemptor, node(placed), placed});
  outcomes_.set(placed, kUnplaced);
  --placed_count_;
  ++withdrawals_;
}

void Plan::undo_last_step() {
  const Step step = steps_.back();
  steps_.pop_back();
  switch (step.kind) {
    case Step::Kind::kPlace:
      outcomes_.set(step.pod, kUnplaced);
      --placed_count_;
      break;
    case Step::Kind::kEvict:
      evicted_.pop_back();
      --victims_by_preemptor_[step.pod];
      break;
    case Step::Kind::kOust:
      ousted_.erase(step.displaced());
      --victims_by_preemptor_[step.pod];
      break;
    case Step::Kind::kWithdraw:
      outcomes_.set(step.victim, step.node);
      ++placed_count_;
      --withdrawals_;
  }
}

std::span<const Plan::Deallocation> Plan::deallocations_after(std::size_t steps) const {
  const auto first = std::ranges::lower_bound(deallocations_, steps, {}, &Deallocation::steps_before);
  return {first, std::ranges::upper_bound(deallocations_, steps, {}, &Deallocation::steps_before)};
}

void Plan::take_reasons_from(const Plan& other) {
  for (PodIndex pod{}; (pod = other.next_unplaced(pod, other.end())) < other.size();) {
    const PodIndex end = other.next_with_other_outcome(pod, other.end());
    const ReasonId reason = add_reason(other.reasons()[other.reason_id(pod)]);
    for (PodIndex first = pod; (first = next_unplaced(pod, end)) < end;)
      refuse(first, pod = next_placed(first, end), reason);
    pod = end;
  }
}

std::vector<PodIndex> Plan::bind_order() const {
  std::vector<PodIndex> order;
  order.reserve(placed_count_);
  std::vector<bool> is_listed(size());
  for (const PodIndex pod : ousted_) is_listed[pod] = true;
  for (std::size_t i = steps_.size(); i-- > 0;) {
    const Step& step = steps_[i];
    if (step.kind != Step::Kind::kPlace || !is_placed(step.pod) || is_listed[step.pod]) continue;
    is_listed[step.pod] = true;
    order.push_back(step.pod);
  }
  std::ranges::reverse(order);
  return order;
}

void Plan::finish(const Backlog& backlog, std::map<PodIndex, Prerequisites> claim_bindings) {
  std::map<PodIndex, Prerequisites>& by_pod = claim_bindings;
  for (const Step& step : std::span(steps_).first(evicted_.empty() ? 0 : steps_.size())) {
    if (step.kind == Step::Kind::kEvict) by_pod[step.pod].victims.push_back(evicted_[step.victim].qualified_name());
    if (step.kind == Step::Kind::kOust) by_pod[step.pod].victims.push_back(backlog.qualified_name(step.displaced()));
    if (step.kind == Step::Kind::kWithdraw && by_pod.contains(step.displaced())) {
      std::ranges::move(std::exchange(by_pod[step.displaced()].victims, {}),
                        std::back_inserter(by_pod[step.pod].victims));
    }
  }
  for (const Deallocation& each : deallocations_) by_pod[each.pod].deallocated.push_back(each.claim->key);
  for (auto& [pod, prerequisites] : by_pod) {
    if (prerequisites.victims.empty() && prerequisites.claims.empty() && prerequisites.devices.empty() &&
        prerequisites.deallocated.empty() && !prerequisites.gpus)
      continue;
    std::ranges::sort(prerequisites.victims);
    prerequisites_.emplace_back(pod, std::make_shared<Prerequisites>(std::move(prerequisites)));
  }
}

std::shared_ptr<const Prerequisites> Plan::prerequisites(PodIndex pod) const {
  const auto found = std::ranges::lower_bound(prerequisites_, pod, {}, [](const auto& each) { return each.first; });
  return found != prerequisites_.end() && found->first == pod ? found->second : nullptr;
}

std::uint64_t digest(const Backlog& backlog, const Plan& plan) {
  std::uint64_t hash = 0;
  for (PodIndex pod{}; pod < plan.size(); ++pod) {
    hash = stable_hash(backlog.qualified_name(pod), hash);
    hash = stable_hash(plan.is_placed(pod) ? backlog.nodes()[plan.node(pod)].name : plan.reason(pod), hash);
  }
  for (const auto& [pod, prerequisites] : plan.all_prerequisites()) {
    for (const std::string& victim : prerequisites->victims) hash = stable_hash(victim, hash + pod);
    for (const ClaimBinding& each : prerequisites->claims)
      hash = stable_hash(each.volume, stable_hash(each.claim, hash + pod));
    for (const std::string& claim : prerequisites->deallocated) hash = stable_hash(claim, hash + pod);
    if (prerequisites->gpus) {
      for (const std::uint32_t card : prerequisites->gpus->cards())
        hash = stable_hash(std::to_string(card), hash + pod);
    }
    for (const ClaimAllocation& claim : prerequisites->devices) {
      for (const DeviceResult& each : claim.allocation->results) {
        for (const std::string* part : {&claim.name, &each.request, &each.driver, &each.pool, &each.device})
          hash = stable_hash(*part, hash + pod);
      }
    }
  }
  return hash;
}

}  // namespace stowage
