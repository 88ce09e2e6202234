#include "model/gpu_usage.h"

#include <algorithm>
#include <set>

#include <absl/container/flat_hash_set.h>

#include "model/gpu_policy.h"
#include "model/hashing.h"

namespace stowage {
namespace {

struct QueuedGpuShape {
  const QueueEntry* entry = nullptr;
  GpuRequest request;
};

std::vector<QueuedGpuShape> gpu_shapes_in(std::span<const QueueEntry> queue) {
  std::vector<QueuedGpuShape> shapes;
  absl::flat_hash_set<ByValue<PodSpec>> seen;
  for (const QueueEntry& entry : queue) {
    const PodSpec& spec = *entry.pod->spec;
    if (wants_gpus(spec) && seen.insert({&spec}).second) shapes.push_back({&entry, gpu_request_of(spec)});
  }
  return shapes;
}

std::vector<std::vector<BoundPod>> pods_by_node_after(const Backlog& backlog, const Plan& plan) {
  std::vector<std::vector<BoundPod>> by_node(backlog.nodes().size());
  for (const BoundPod& each : backlog.bound_pods()) by_node[each.node].push_back(each);
  for (const PodIndex pod : plan.bind_order()) {
    const auto prerequisites = plan.prerequisites(pod);
    by_node[plan.node(pod)].push_back({.pod = backlog.entry_of(pod).pod,
                                       .node = plan.node(pod),
                                       .arrival = kFirstPlacedArrival,
                                       .gpu_shares = prerequisites ? prerequisites->gpus.get() : nullptr});
  }
  return by_node;
}

bool suits_apart_from_gpus(const QueueEntry& entry, const Node& node, const Resources& held) {
  const PodSpec& spec = *entry.pod->spec;
  bool has_room = held.pods < node.allocatable.pods;
  spec.requests.ask.for_each([&](std::string_view resource, std::int64_t amount) {
    has_room &= amount <= node.allocatable.amount(resource) - held.amount(resource) || entry.profile->ignores(resource);
  });
  return has_room && (!node.unschedulable || tolerates_cordon(spec.tolerations)) &&
         tolerates_hard_taints(spec.tolerations, node.taints) && spec.node_affinity.allows(node);
}

bool may_use(const GpuRequest& request, const GpuRoom& room, std::uint32_t card) {
  if (request.is_only_counted(room.gpus())) return request.whole > 0 && room[card].users == 0;
  return std::ranges::any_of(request.asks, [&](const GpuAsk& ask) { return room.may_take(request, ask, card); });
}

}  // namespace

std::optional<GpuUsage> gpu_usage_after(const Backlog& backlog, const Plan& plan) {
  const GpuPolicy policy = backlog.cluster().gpu_policy;
  if (!backlog.shares_gpus() && policy == GpuPolicy::kProfile) return std::nullopt;
  const std::vector<QueuedGpuShape> shapes = gpu_shapes_in(backlog.queue());
  const std::vector<std::vector<BoundPod>> by_node = pods_by_node_after(backlog, plan);
  std::set<std::pair<const Pod*, std::string_view>> evicted;
  for (const BoundPod& victim : plan.evicted()) evicted.emplace(victim.pod, victim.name);

  GpuUsage usage;
  for (std::size_t index = 0; index < by_node.size(); ++index) {
    const Node& node = backlog.nodes()[index];
    const NodeGpus gpus = gpus_of(node);
    if (gpus.cards.empty()) continue;
    // The running pods are seated as they were before the plan, with its victims among them.
    const std::span<const BoundPod> pods = by_node[index];
    const auto ran =
        static_cast<std::size_t>(std::ranges::find(pods, kFirstPlacedArrival, &BoundPod::arrival) - pods.begin());
    const RunningGpuPods before(node, gpus, pods.first(ran));
    const RunningGpuPods placed(node, gpus, pods.subspan(ran));
    GpuRoom room(gpus);
    Resources held;
    for (std::size_t i = 0; i < pods.size(); ++i) {
      if (i < ran && evicted.contains({pods[i].pod, pods[i].name})) continue;
      room.add(i < ran ? before.holdings[i] : placed.holdings[i - ran]);
      held += pods[i].pod->spec->requests.held;
    }

    for (std::uint32_t card = 0; card < room.size(); ++card) {
      if (!GpuRequest().accepts(gpus.cards[card])) continue;
      const std::int64_t free = room.free_milli(card);
      const auto can_use_it = [&](const QueuedGpuShape& shape) {
        return may_use(shape.request, room, card) && room.fits(shape.request, card_order_of(policy)) &&
               suits_apart_from_gpus(*shape.entry, node, held);
      };
      usage.total += kWholeGpu;
      usage.free += free;
      if (free > 0 && !shapes.empty() && std::ranges::none_of(shapes, can_use_it)) usage.fragmented += free;
    }
  }
  return usage;
}

}  // namespace stowage
