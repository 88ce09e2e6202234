#include "kube/binder.h"

#include <fmt/format.h>

#include "model/names.h"

namespace stowage::kube {
namespace {

constexpr int kMostBindTries = 3;
constexpr Duration kLongestLatchWait = 10min;

}  // namespace

Binder::Placement* Binder::find(const std::string& key, std::optional<std::uint64_t> ticket) {
  const auto found = placements_.find(key);
  return found != placements_.end() && (!ticket || ticket == found->second.ticket) ? &found->second : nullptr;
}

void Binder::start(std::vector<std::string> pods, Latches latches) {
  const auto crew = std::make_shared<Crew>(Crew{std::move(pods), std::move(latches)});
  for (const std::string& key : crew->pods) {
    const host::SessionPod& assumed = *mirror_.find_bound(key);
    placements_[key] = {*assumed.site->name, crew, assumed.cohort->pod.spec->priority.value_or(0), assumed.gpu_shares};
    by_node_[*assumed.site->name].insert(key);
  }
  const auto proceed = [this, weak = std::weak_ptr(crew)](const std::string& failure) {
    const std::shared_ptr<Crew> waiting = weak.lock();
    if (!waiting || waiting->closed_latches == 0) return;
    if (!failure.empty()) return disband(waiting, failure);
    if (--waiting->closed_latches > 0) return;
    for (const std::string& key : waiting->pods) post_bind(key);
  };
  crew->closed_latches = 1 + crew->latches.size();
  for (const auto& latch : crew->latches) latch->await(proceed);
  if (!crew->latches.empty())
    client_.after(kLongestLatchWait, [=] { proceed("timed out waiting for victims to leave or claims to be bound"); });
  proceed("");
}

void Binder::withdraw(const std::string& key, const std::string& failure) {
  const Placement* placement = find(key);
  if (placement == nullptr || !placement->sent_version.empty()) return;
  return placement->crew->has_begun ? release(key, failure) : disband(std::shared_ptr(placement->crew), failure);
}

void Binder::withdraw_from(const std::string& node) {
  const auto found = by_node_.find(node);
  if (found == by_node_.end()) return;
  for (const std::string& key : absl::flat_hash_set<std::string>(found->second)) withdraw(key);
}

void Binder::disband(const std::shared_ptr<Crew>& crew, const std::string& failure) {
  crew->closed_latches = 0;
  for (const std::string& key : crew->pods) {
    if (const Placement* placement = find(key); placement != nullptr && placement->crew == crew) release(key, failure);
  }
}

Binder::Placement Binder::take(const std::string& key) {
  Placement placement = std::move(placements_.extract(key).mapped());
  const auto on_node = by_node_.find(placement.node);
  on_node->second.erase(key);
  if (on_node->second.empty()) by_node_.erase(on_node);
  return placement;
}

void Binder::release(const std::string& key, const std::string& failure) {
  take(key);
  monitor_.metrics.withdrawals.Increment();
  on_release_(key, failure);
}

void Binder::pod_pending(const std::string& key, bool has_changed) {
  Placement* placement = find(key);
  if (placement == nullptr) return;
  const bool was_sent = !std::exchange(placement->sent_version, {}).empty();
  if (has_changed) return withdraw(key);
  if (!was_sent) return;
  if (placement->tries < kMostBindTries) return post_bind(key);
  release(key, placement->failure.empty() ? "the pod kept changing while it was being bound"
                                          : std::string(placement->failure));
}

void Binder::pod_bound(const std::string& key, const std::string& node) {
  if (find(key) == nullptr) return;
  const Placement placement = take(key);
  if (!placement.crew->has_begun) return disband(placement.crew, "");
  if (placement.node != node) return;
  monitor_.metrics.binds.Increment();
  reporter_.emit(key, mirror_.stamp_of("Pod", key)->uid,
                 {"Scheduled", "Binding", fmt::format("Successfully assigned {} to {}", key, node)});
}

void Binder::pod_gone(const std::string& key) {
  if (find(key) == nullptr) return;
  if (const Placement placement = take(key); !placement.crew->has_begun) disband(placement.crew, "");
}

bool Binder::has_doubts() const {
  return std::ranges::any_of(
      placements_, [](const auto& each) { return !each.second.sent_version.empty() && !each.second.is_accepted; });
}

void Binder::post_bind(const std::string& key) {
  const std::uint64_t ticket = placements_.at(key).ticket = ++tickets_;
  const auto compose = [=, this]() -> std::optional<Request> {
    Placement* placement = find(key, ticket);
    if (placement == nullptr) return std::nullopt;
    const Stamp& stamp = *mirror_.stamp_of("Pod", key);
    placement->sent_version = stamp.version;
    placement->crew->has_begun = true;
    ++placement->tries;
    reporter_.retract(key);
    Json::Members metadata = {{"name", name_in(key)}, {"uid", stamp.uid}, {"resourceVersion", stamp.version}};
    // The API server copies these to the pod in the same write.
    if (const auto& shares = placement->gpu_shares; shares && shares->scheme == GpuScheme::kFgd) {
      metadata.emplace_back("annotations",
                            Json::object({{kFgdGpuIndex, fmt::to_string(fmt::join(shares->cards(), "-"))}}));
    }
    const Json target = Json::object({{"kind", "Node"}, {"name", placement->node}});
    return Request{"POST", path_of("pods", key) + "/binding",
                   io::compact_json({{"metadata", Json::object(metadata)}, {"target", target}})};
  };
  const Placement& placement = placements_.at(key);
  outbox_.post(placement.tries > 0 ? Outbox::kUrgent : placement.priority,
               {compose, [=, this](const Response& response) { take_answer(key, ticket, response); }});
}

void Binder::take_answer(const std::string& key, std::uint64_t ticket, const Response& response) {
  Placement* placement = find(key, ticket);
  if (placement == nullptr || (placement->is_accepted = response.ok())) return;
  if (response.is_deferral()) {
    placement->sent_version.clear();
    --placement->tries;
    return;
  }
  monitor_.metrics.failed_binds.Increment();
  placement->failure = fmt::format("cannot bind to node {}: {}", placement->node, response.describe());
  const bool is_outdated = response.status == 404 || response.status == 409;  // The watch is about to say how.
  if (!is_outdated) monitor_.warn("a bind has failed", fmt::format("{}: {}", key, placement->failure));
  if (response.is_refusal() && !is_outdated) return release(key, std::string(placement->failure));
  client_.after(1s, [=, this] { force_outcome(key, ticket); });
}

void Binder::force_outcome(const std::string& key, std::uint64_t ticket) {
  const auto compose = [=, this]() -> std::optional<Request> {
    const Placement* placement = find(key, ticket);
    if (placement == nullptr) return std::nullopt;
    return status_patch(key, *mirror_.stamp_of("Pod", key), {kSchedulerError, placement->failure}, true);
  };
  const auto on_response = [=, this](const Response& response) {
    if (!response.is_deferral()) client_.after(2s, [=, this] { force_outcome(key, ticket); });
  };
  outbox_.post(Outbox::kUrgent, {compose, on_response});
}

}  // namespace stowage::kube
