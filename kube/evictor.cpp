#include "kube/evictor.h"

#include <fmt/format.h>

namespace stowage::kube {
namespace {

bool repels(const Pod& pod) {
  return std::ranges::count(pod.spec->affinity, PodAffinityTerm::Kind::kRequiredAnti, &PodAffinityTerm::kind) > 0;
}

}  // namespace

void Evictor::begin_round() {
  by_node_.clear();
  all_ = std::make_shared<Latch>();
  reaches_beyond_nodes_ = Policy::is_in(mirror_.catalog());
}

void Evictor::evict(const std::string& victim, const std::string& preemptor, const std::string& node) {
  const host::SessionPod& bound = *mirror_.find_bound(victim);
  reaches_beyond_nodes_ |= repels(bound.cohort->pod);
  std::shared_ptr<Latch>& of_node = by_node_[*bound.site->name];
  if (!of_node) of_node = std::make_shared<Latch>();

  const auto [entry, is_new] = evictions_.try_emplace(victim);
  Eviction& eviction = entry->second;
  for (const auto& latch : {of_node, all_}) eviction.latches.emplace_back(latch)->add_step();
  if (!is_new || bound.cohort->pod.is_preempted) return;
  eviction.uid = mirror_.stamp_of("Pod", victim)->uid;
  // The preemptor's name may be of a namespace that the victim's owner cannot see.
  eviction.note = fmt::format("Preempted by pod {} on node {}", mirror_.stamp_of("Pod", preemptor)->uid, node);
  mark(victim, eviction.uid);
}

std::shared_ptr<Latch> Evictor::latch_for(const Pod& pod, const std::string& node) const {
  if (all_->is_open()) return nullptr;
  const auto& spread = pod.spec->spread.empty() ? mirror_.profile_of(pod).default_spread : pod.spec->spread;
  if (reaches_beyond_nodes_ || repels(pod) || pod.volumes || std::ranges::any_of(spread, &SpreadConstraint::hard))
    return all_;
  return by_node_.contains(node) ? by_node_.at(node) : nullptr;
}

bool Evictor::are_all_leaving() const {
  return std::ranges::all_of(
      evictions_, [&](const auto& each) { return mirror_.find_bound(each.first)->cohort->pod.is_preempted; });
}

bool Evictor::is_wanted(const std::string& victim, const std::string& uid) const {
  const auto found = evictions_.find(victim);
  return found != evictions_.end() && found->second.uid == uid;
}

/// Controllers go by this condition, as a Job's failure policy does. Without it, the pod is not deleted.
void Evictor::mark(const std::string& victim, const std::string& uid) {
  const auto compose = [=, this]() -> std::optional<Request> {
    if (!is_wanted(victim, uid)) return std::nullopt;
    const Json condition = Json::object(
        {{"type", "DisruptionTarget"},
         {"status", "True"},
         {"reason", "PreemptionByScheduler"},
         {"lastTransitionTime", timestamp()},
         {"message", "stowage: evicted for a pod of higher priority, or of a queue that reclaims its quota"}});
    return Request{"PATCH", path_of("pods", victim) + "/status",
                   io::compact_json({{"metadata", Json::object({{"uid", uid}})},
                                     {"status", Json::object({{"conditions", Json::list({condition})}})}}),
                   kStrategicPatch};
  };
  const auto on_response = [=, this](const Response& response) {
    if (response.ok()) return remove(victim, uid);
    if (should_retry(victim, uid, response, "marked with DisruptionTarget")) mark(victim, uid);
  };
  outbox_.post(Outbox::kUrgent, {compose, on_response});
}

void Evictor::remove(const std::string& victim, const std::string& uid) {
  if (!is_wanted(victim, uid)) return;
  const auto compose = [=, this]() -> std::optional<Request> {
    if (!is_wanted(victim, uid)) return std::nullopt;
    return Request{"DELETE", path_of("pods", victim),
                   io::compact_json({{"preconditions", Json::object({{"uid", uid}})}})};
  };
  const auto on_response = [=, this, note = evictions_.at(victim).note](const Response& response) {
    if (response.ok()) {
      monitor_.metrics.evictions.Increment();
      return reporter_.emit(victim, uid, {"Preempted", "Preempting", note});
    }
    if (should_retry(victim, uid, response, "deleted")) remove(victim, uid);
  };
  outbox_.post(Outbox::kUrgent, {compose, on_response});
}

bool Evictor::should_retry(const std::string& victim, const std::string& uid, const Response& failure,
                           std::string_view step) {
  constexpr int kMostTries = 3;
  if (failure.is_deferral() || failure.status == 404 || !is_wanted(victim, uid)) return false;
  if (!failure.is_refusal() && ++evictions_.at(victim).failures < kMostTries) return true;
  const std::string why = fmt::format("a pod that must make way could not be {}", step);
  monitor_.warn(why, fmt::format("{}: {}", victim, failure.describe()));
  const auto failed = evictions_.extract(victim);
  for (const auto& latch : failed.mapped().latches) latch->fail(why);
  return false;
}

void Evictor::pod_left(const std::string& key) {
  if (const auto done = evictions_.extract(key)) {
    for (const auto& latch : done.mapped().latches) latch->finish_step();
  }
}

}  // namespace stowage::kube
