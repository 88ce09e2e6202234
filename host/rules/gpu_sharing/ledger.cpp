#include "host/rules/gpu_sharing/ledger.h"

#include <algorithm>

namespace stowage::host {

GpuLedger::GpuLedger(const Backlog& backlog, const NodeTable& nodes, const BoundPods& bound_pods)
    : backlog_(backlog), nodes_(nodes), layouts_(1), sites_(nodes.rows(), Site{GpuRoom(layouts_.front())}) {
  std::vector<BoundPod> with_gpus;
  nodes.for_each([&](NodeId id, const Node& node) {
    Site& site = sites_[id];
    const NodeGpus* gpus = node.registered_gpus.get();
    if (gpus == nullptr) {
      NodeGpus counted = gpus_of(node);
      if (!counted.cards.empty() && counted != layouts_.back()) layouts_.push_back(counted);
      gpus = counted.cards.empty() ? &layouts_.front() : &layouts_.back();
    }
    site.free_cpu = bounded_cpu(node.allocatable);
    if (gpus->cards.empty() && policy_ == GpuPolicy::kProfile) return;
    bound_pods.for_each_on(nodes.index_of(id), [&](const BoundPod& pod) {
      site.free_cpu -= bounded_cpu(pod.pod->spec->requests.held);
      if (wants_gpus(*pod.pod->spec)) site.running_pods.push_back(pod);
    });
    site.running = &running_.emplace_back(node, *gpus, site.running_pods);
    site.room = site.running->room;
    if (policy_ == GpuPolicy::kFgd) std::ranges::copy(site.running_pods, std::back_inserter(with_gpus));
  });
  if (policy_ == GpuPolicy::kFgd) fragmentation_.emplace(TypicalShapes(backlog.queue(), with_gpus));
}

std::int64_t GpuLedger::score_with(Site& site, const GpuHolding& holding, std::int64_t cpu) {
  GpuRoom after = site.room;
  after.add(holding);
  const std::int64_t cpu_left = std::max<std::int64_t>(0, site.free_cpu - cpu);
  if (policy_ == GpuPolicy::kSpread) return gpu_spread_score(after.free_milli(), after.size());
  if (!fragmentation_) return best_fit_score(cpu_left, after.free_milli());
  if (!std::exchange(site.has_prospects, true))
    fragmentation_->find_prospects(site.room, std::max<std::int64_t>(0, site.free_cpu), site.prospects);
  return fragmentation_->score(site.prospects, site.room, after, cpu_left);
}

GpuLedger::Offer GpuLedger::best_offer(NodeId node, const GpuRequest* request, std::int64_t cpu) {
  Site& site = sites_[node];
  const GpuRoom& room = site.room;
  Offer best;
  const auto consider = [&](GpuHolding holding) {
    if (const std::int64_t score = score_with(site, holding, cpu); score > best.score)
      best = {score, std::move(holding)};
  };
  const bool tries_each_card = fragmentation_ && request != nullptr && request->asks.size() == 1 &&
                               request->asks.front().count == 1 && !request->is_only_counted(room.gpus());
  const bool has_like_cards = room.gpus().registered_by == GpuScheme::kNone;
  for (std::uint32_t card = 0; tries_each_card && card < room.size(); ++card) {
    const bool repeats_the_last = has_like_cards && card > 0 && room[card] == room[card - 1];
    if (!repeats_the_last && room.may_take(*request, request->asks.front(), card))
      consider({{room.seat_on(card, *request, request->asks.front())}});
  }
  if (best.holding.seats.empty()) consider(request != nullptr ? room.choose(*request, order()) : GpuHolding());
  return best;
}

GpuHolding GpuLedger::choose(NodeId node, const GpuRequest& request, std::int64_t cpu) {
  return fragmentation_ ? best_offer(node, &request, cpu).holding : room(node).choose(request, order());
}

const GpuHolding* GpuLedger::holding_of(const PodOnNode& pod, NodeId node) const {
  if (pod.queued) {
    const auto found = placed_.find(*pod.queued);
    return found != placed_.end() ? &found->second : nullptr;
  }
  const Site& site = sites_[node];
  const auto found = std::ranges::find_if(
      site.running_pods, [&](const BoundPod& each) { return each.pod == pod.pod && each.name == pod.name; });
  return found != site.running_pods.end() ? &site.running->holdings[found - site.running_pods.begin()] : nullptr;
}

void GpuLedger::count(const PodOnNode& pod, NodeId node, int sign) {
  const GpuHolding* holding = holding_of(pod, node);
  if (holding == nullptr && policy_ == GpuPolicy::kProfile) return;
  Site& site = sites_[node];
  if (holding != nullptr) site.room.add(*holding, sign);
  site.free_cpu -= sign * bounded_cpu(pod.pod->spec->requests.held);
  site.has_prospects = false;
  log_.push_back(node);
}

void GpuLedger::add_prerequisites(const Plan& plan, std::map<PodIndex, Prerequisites>& by_pod) const {
  for (const auto& [pod, holding] : placed_) {
    if (!plan.is_placed(pod) || holding.seats.empty()) continue;
    const SharedValue<GpuRequest>& request = backlog_.entry_of(pod).pod->spec->gpus;
    by_pod[pod].gpus =
        sites_[nodes_.id_of(plan.node(pod))].running->shares_of(holding, request ? request->scheme : GpuScheme::kHami);
  }
}

}  // namespace stowage::host
