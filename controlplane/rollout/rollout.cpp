#include "controlplane/rollout/rollout.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include <fmt/format.h>

#include "model/stable_hash.h"

namespace stowage::rollout {

Owner as_owner(const Workload& workload) {
  return {std::string(api_version_of(workload.kind)), std::string(name_of(workload.kind)), workload.pod.name};
}

std::unique_ptr<Rollout> Rollout::start(const Update& update, const Stage& stage) {
  update.existing.pods->is_played = true;
  if (update.manifest->object) return create_implied_pods(update, stage);
  switch (update.workload().kind) {
    case Workload::Kind::kDeployment: return roll_deployment(update, stage);
    case Workload::Kind::kStatefulSet: return roll_stateful_set(update, stage);
    case Workload::Kind::kDaemonSet: return roll_daemon_set(update, stage);
    default: return scale_only(update, stage);
  }
}

void Rollout::sync() {
  do {
    refusal_.clear();
  } while (step());
}

bool Rollout::is_finished() const {
  const auto waits = [](const LivePod* pod) { return pod->is_new && pod->is_active() && !pod->is_ready(); };
  return has_made_all_changes() && std::ranges::none_of(owned_.all, waits);
}

LivePod* Rollout::create(LivePod pod, const Workload* creator) {
  pod.owned = &owned_;
  pod.is_new = true;
  if (creator == nullptr && update_.effect == Update::Effect::kScale) creator = update_.existing.workload;
  if (creator == nullptr && !update_.manifest->is_bare_pod) creator = &update_.workload();
  LivePods::Creation creation = stage_.pods.create(std::move(pod), creator);
  if (creation.pod == nullptr) refusal_ = std::move(creation.refusal);
  return creation.pod;
}

void Rollout::remove_surplus(std::vector<LivePod*>& pods, std::size_t surplus) {
  absl::flat_hash_map<NodeIndex, std::int64_t> neighbours;
  for (const LivePod* pod : owned_.all) {
    if (pod->is_active() && pod->node) ++neighbours[*pod->node];
  }
  const auto rank_of = [&](const LivePod& live) {
    const Pod& pod = live.pod;
    const auto& costs = stage_.details.deletion_costs;
    const auto cost = costs.empty() ? costs.end() : costs.find(pod.qualified_name());
    const bool is_running = live.is_ready() || (!pod.node_name.empty() && !pod.is_starting);
    // The controller tells ages apart only by their powers of two, and then goes by the pods' random uids.
    const auto age = static_cast<std::uint64_t>(stage_.now - std::min(pod.started, stage_.now));
    return std::tuple(live.node.has_value(), is_running, live.is_ready(), cost == costs.end() ? 0 : cost->second,
                      live.node ? -neighbours[*live.node] : 0,
                      stage_.seed ? static_cast<std::uint64_t>(std::bit_width(age)) : age, lot_of(pod.name),
                      std::string_view(pod.name), live.number);
  };
  std::vector<std::pair<decltype(rank_of(*pods.front())), LivePod*>> ranked;
  ranked.reserve(pods.size());
  for (LivePod* pod : pods) ranked.emplace_back(rank_of(*pod), pod);
  std::partial_sort(ranked.begin(), ranked.begin() + static_cast<std::ptrdiff_t>(surplus), ranked.end());
  for (const auto& [rank, pod] : std::span(ranked).first(surplus)) remove(*pod);
  std::erase_if(pods, [](const LivePod* pod) { return !pod->is_active(); });
}

Pod Rollout::pattern() const {
  Pod pod = update_.workload().pod;
  pod.owner = as_owner(update_.workload());
  return pod;
}

std::string Rollout::revision() const {
  const TemplateDigest& digest = update_.manifest->fields.digest;
  return fmt::format("{:010x}", stable_hash(update_.workload().pod.name, digest.pods + digest.restart) >> 24);
}

std::uint64_t Rollout::lot_of(const std::string& name) const {
  return stage_.seed ? stable_hash(name, ~*stage_.seed) : 0;
}

}  // namespace stowage::rollout
