#include "host/rules/gpu_sharing/rule.h"

#include <algorithm>

namespace stowage::host {

const GpuRequest* GpuSharing::request_of(const PodSpec& spec) {
  if (spec.gpus) return &*requests_.insert(*spec.gpus).first;
  return wants_gpus(spec) ? &*requests_.insert(gpu_request_of(spec)).first : nullptr;
}

void GpuSharing::compile(const QueueEntry& entry, ClassCore& core, Compiled&) {
  const GpuRequest* request = request_of(*entry.pod->spec);
  if (request != nullptr && entry.profile->runs(Plugin::kNodeResourcesFit, Stage::kFilter)) core.gpus = request;
}

void GpuSharing::begin_run(const Backlog& backlog) {
  ledger_.reset();
  if (backlog.tracks_gpus()) ledger_ = std::make_unique<GpuLedger>(backlog, nodes_, bound_pods_);
}

bool GpuSharing::Watch::collect(const GpuSharing& rule, const Needs& needs, std::vector<NodeId>& nodes) {
  if (needs.request == nullptr) return true;
  const std::span<const NodeId> log = rule.ledger_->log();
  const std::optional<std::size_t> read = std::exchange(log_read_, log.size());
  if (!read || log.size() - *read > rule.nodes_.node_count()) return false;
  std::ranges::copy(log.subspan(*read), std::back_inserter(nodes));
  return true;
}

void GpuSharing::Trial::move(const Attempt<GpuSharing>& attempt, const PodOnNode& pod, int sign) {
  if (attempt.needs.request == nullptr || !wants_gpus(*pod.pod->spec)) return;
  const GpuLedger& ledger = *attempt.rule.ledger_;
  if (!moved_) moved_ = {ledger.room(attempt.node)};
  const GpuHolding* holding = ledger.holding_of(pod, attempt.node);
  auto& [room, taken_away] = *moved_;
  const auto* const away = std::ranges::find(taken_away, holding);
  if (sign > 0 && away == taken_away.end())  // A nominee, which has no cards yet.
    return room.add(room.choose(gpu_request_of(*pod.pod->spec), ledger.order()));
  if (holding == nullptr) return;
  room.add(*holding, sign);
  if (sign > 0) {
    taken_away.erase(away);
  } else {
    taken_away.push_back(holding);
  }
}

void GpuSharing::choose_cards(const PodStep& step, Journal& journal) {
  const PodSpec& spec = *step.pod.pod->spec;
  const GpuRequest* request = request_of(spec);
  if (request == nullptr) return;
  const PodIndex pod = *step.pod.queued;
  GpuHolding earlier = ledger_->assign(pod, ledger_->choose(step.node, *request, bounded_cpu(spec.requests.held)));
  journal.record([this, pod, earlier = std::move(earlier)] { ledger_->assign(pod, earlier); });
}

std::int64_t GpuSharing::copies_of(const GpuRequest& request, NodeId node) const {
  const GpuRoom& room = ledger_->room(node);
  if (!room.fits(request, ledger_->order())) return 0;
  return std::min(room.copies(request).value_or(kUnlimitedCopies), kUnlimitedCopies);
}

void GpuSharing::add_caveats(const QueueEntry& entry, const Backlog& backlog, const Plan& plan, Warnings& warnings) {
  if (!entry.has_gpus || entry.held_back != nullptr) return;
  const PodSpec& spec = *entry.pod->spec;
  const auto warn = [&](std::string_view message) { warnings.add(message, entry.describe(backlog.nodes())); };
  const bool has_preferences = !spec.node_affinity.preferred.empty() ||
                               !std::ranges::all_of(spec.spread, &SpreadConstraint::hard) ||
                               std::ranges::any_of(spec.affinity, &PodAffinityTerm::is_preferred);
  if (has_preferences && is_scored_by(backlog.cluster().gpu_policy, entry)) {
    warnings.inform("the preferences of these pods have no effect, since --gpu-policy alone scores their nodes",
                    entry.describe(backlog.nodes()));
  }
  if (!spec.gpus) return;
  if (spec.gpus->scheme == GpuScheme::kFgd || spec.gpus->scheme == GpuScheme::kKai) {
    if (backlog.policy() != nullptr || backlog.admissions() != nullptr)
      warn("the GPUs of these pods count toward no queue's quota or limit, since they are asked for in annotations");
    return;
  }
  for (PodIndex pod = entry.first; (pod = plan.next_placed(pod, entry.end())) < entry.end(); ++pod) {
    const SharedValue<NodeGpus>& registered = backlog.nodes()[plan.node(pod)].registered_gpus;
    if (!registered || spec.gpus->is_only_counted(*registered))
      return warn("these pods get no share of a card, since their nodes lack the annotation that registers their GPUs");
  }
}

}  // namespace stowage::host
