#include "whatif/survive.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include <fmt/format.h>

#include "kernels/cpu/runtime.h"
#include "whatif/confined_volumes.h"
#include "whatif/outages.h"

namespace stowage::whatif {
namespace {

/// Beyond either of these, placing the pending pods again for each loss would take too long.
constexpr std::size_t kMostLossesWithPendingPods = 200;
constexpr std::uint64_t kMostRepeatedPlacements = 100'000;

bool is_worse_loss(const Loss& a, const Loss& b) {
  const auto gravity = [](const Loss& each) {
    return std::tuple(each.stranded, each.displaced, each.workloads_at_zero(), each.budgets.size(), each.volumes.size(),
                      each.workloads.size(), each.preempted, each.pods);
  };
  return gravity(a) != gravity(b) ? gravity(a) > gravity(b) : a.name < b.name;
}

std::vector<NodeGroup> find_domains(const std::vector<Node>& nodes, const std::string& each, Warnings& warnings) {
  if (each != kEachNode) return group_nodes(nodes, each, "--each", warnings);
  if (nodes.empty()) throw InputError("--each: the input has no nodes");
  std::vector<NodeGroup> domains;
  for (const Node& node : nodes) domains.push_back({node.name, {node.name}});
  std::ranges::sort(domains, {}, &NodeGroup::name);
  return domains;
}

/// Compares the cluster in an outage with what it was when this was made.
class LossAssessor {
 public:
  LossAssessor(const Rehearsal& cluster, bool lists_moves)
      : cluster_(cluster),
        availability_(cluster.availability()),
        lists_moves_(lists_moves),
        running_(availability_.running()),
        statuses_(availability_.eviction_api().statuses()) {}

  Loss assess(const NodeGroup& domain, const Outage& outage) const {
    Loss loss{.name = domain.name, .nodes = domain.nodes.size()};
    std::set<Availability::WorkloadId> workloads;
    std::set<std::size_t> budgets;
    for (const Replacement& each : outage.replacements()) {
      if (each.is_excused) continue;
      ++(each.is_victim ? loss.preempted : loss.pods);
      if (lists_moves_ || !each.is_placed()) loss.moves.push_back(cluster_.describe(each));
      workloads.insert(each.lineage.workload);
      if (each.is_placed()) continue;
      ++(each.is_victim ? loss.displaced : loss.stranded);
      for (const std::size_t i : availability_.eviction_api().budgets_of(each.pod)) budgets.insert(i);
    }
    std::ranges::stable_sort(loss.moves, {}, &PodMove::pod);
    for (const Availability::WorkloadId workload : workloads) note_workload(workload, outage, loss);
    std::ranges::sort(loss.workloads, {}, [](const Loss::WorkloadEffect& each) {
      return std::tuple(each.after > 0, each.after - each.before, std::string_view(each.name));
    });
    for (const std::size_t i : budgets) {
      const BudgetStatus& now = availability_.eviction_api().statuses()[i];
      if (now.healthy < std::min(now.desired_healthy, statuses_[i].healthy))
        loss.budgets.push_back({now.budget->key, now.desired_healthy, statuses_[i].healthy, now.healthy});
    }
    return loss;
  }

 private:
  void note_workload(Availability::WorkloadId workload, const Outage& outage, Loss& loss) const {
    const std::int64_t before = workload < running_.size() ? running_[workload] : 0;
    const auto meanwhile = outage.running_meanwhile().find(workload);
    const std::int64_t during = meanwhile != outage.running_meanwhile().end() ? meanwhile->second : before;
    const std::int64_t after = availability_.running()[workload];
    if (after < before || (during == 0 && before > 0))
      loss.workloads.push_back({availability_.name_of(workload), before, during, after});
  }

  const Rehearsal& cluster_;
  const Availability& availability_;
  bool lists_moves_;
  std::vector<std::int64_t> running_;
  std::vector<BudgetStatus> statuses_;
};

PendingPods deal_with_pending_pods(Rehearsal& cluster, std::size_t losses, bool settles, Warnings& warnings) {
  const std::uint64_t pods = cluster.pending_pods();
  const bool are_too_many =
      pods > 0 && (losses > kMostLossesWithPendingPods || pods * losses > kMostRepeatedPlacements);
  if (!settles && !are_too_many) return {.count = pods};
  if (!settles) {
    warnings.inform(
        "there are too many losses to try the pending pods in each, so they are placed once, beforehand; `place "
        "--drain` may therefore strand other pods");
  }
  return PendingPods::place_first(cluster, settles, warnings);
}

std::vector<std::vector<std::string>> find_confined_claims(const Rehearsal& cluster,
                                                           std::span<const NodeGroup> domains) {
  std::vector<std::uint32_t> domain_of(cluster.nodes().size(), kNoDomain);
  for (std::uint32_t domain = 0; domain < domains.size(); ++domain) {
    for (const std::string& node : domains[domain].nodes) domain_of[cluster.index_of(node)] = domain;
  }
  return claims_confined_to_domains(cluster.cluster(), domain_of, domains.size());
}

/// Each thread needs its own copy of the cluster, which takes time and memory.
std::size_t threads_for_losses(const Cluster& cluster, std::size_t losses, const RehearsalOptions& options) {
  constexpr std::size_t kLeastLossesForAThread = 100;
  constexpr std::size_t kMostObjectsCopied = 1'000'000;
  if (options.check || options.place.backend == BackendKind::kCuda) return 1;
  const std::size_t offered = options.place.threads > 0 ? options.place.threads : kernels::available_threads();
  const std::size_t copies = kMostObjectsCopied / (cluster.nodes.size() + cluster.pods.size());
  return std::max<std::size_t>(1, std::min({offered, losses / kLeastLossesForAThread, copies}));
}

/// The losses of some neighbouring domains.
struct LossShare {
  std::vector<Loss> losses;
  std::size_t worst = 0;
  std::vector<Resources> held_in_worst;  ///< By node.
};

/// Of the domains from `first` up to `end`.
LossShare lose_in_turn(Rehearsal& cluster, std::span<const NodeGroup> domains, std::size_t first, std::size_t end,
                       bool lists_moves, const std::function<void()>& note_progress, Warnings& warnings) {
  std::vector<std::vector<std::string>> claims = find_confined_claims(cluster, domains);
  const LossAssessor assessor(cluster, lists_moves);
  LossShare share{.held_in_worst = std::vector<Resources>(cluster.nodes().size())};
  for (std::size_t i = first; i < end; ++i) {
    const Outage outage(cluster, domains[i].nodes, warnings);
    Loss& loss = share.losses.emplace_back(assessor.assess(domains[i], outage));
    loss.volumes = std::move(claims[i]);
    note_progress();
    if (i > first && !is_worse_loss(loss, share.losses[share.worst])) continue;
    share.worst = i - first;
    for (NodeIndex node{}; node < cluster.nodes().size(); ++node)
      share.held_in_worst[node] = cluster.bound_pods().held_on(node);
  }
  return share;
}

void append_losses(LossShare later, LossShare& share) {
  if (is_worse_loss(later.losses[later.worst], share.losses[share.worst])) {
    share.worst = share.losses.size() + later.worst;
    share.held_in_worst = std::move(later.held_in_worst);
  }
  std::ranges::move(later.losses, std::back_inserter(share.losses));
}

}  // namespace

std::size_t Loss::workloads_at_zero() const { return std::ranges::count(workloads, 0, &WorkloadEffect::after); }

std::size_t SurviveAnswer::failures() const {
  return std::ranges::count_if(losses, [](const Loss& loss) { return loss.harmed() > 0; });
}

std::string SurviveAnswer::outcome() const {
  std::string text = fmt::format("{} of {} survived", losses.size() - failures(), losses.size());
  if (!passes()) text += fmt::format(", at worst {} stranded", losses.front().stranded);
  if (remedy && remedy->nodes > 0) text += fmt::format(", {} to add", remedy->nodes);
  return text;
}

SurviveAnswer survive(Input input, const std::string& each, const Cluster* templates, const DisruptionOptions& options,
                      Warnings& warnings) {
  const std::vector<NodeGroup> domains = find_domains(input.cluster.nodes, each, warnings);
  warn_if_no_pod_runs(input.cluster, options, warnings);
  const std::size_t threads = threads_for_losses(input.cluster, domains.size(), options.rehearsal);
  RehearsalOptions how = options.rehearsal;
  if (threads > 1) how.place.threads = 1;
  if (threads > 1 && how.place.backend == BackendKind::kAuto) how.place.backend = BackendKind::kCpu;
  std::atomic<std::size_t> done = 0;
  const auto lose_share = [&](Rehearsal& cluster, std::size_t thread, Warnings& said) {
    const auto note_progress = [&] {
      ++done;
      if (thread == 0 && options.report_progress) options.report_progress(done, domains.size());
    };
    return lose_in_turn(cluster, domains, domains.size() * thread / threads, domains.size() * (thread + 1) / threads,
                        options.lists_moves, note_progress, said);
  };
  std::vector<Warnings> later_warnings(threads - 1);
  std::vector<std::future<LossShare>> later_shares;
  for (std::size_t thread = 1; thread < threads; ++thread) {
    later_shares.push_back(std::async(std::launch::async, [&, thread] {
      Warnings repeated;
      Rehearsal copy(input, how, repeated);
      deal_with_pending_pods(copy, domains.size(), options.settles, repeated);
      return lose_share(copy, thread, later_warnings[thread - 1]);
    }));
  }

  Rehearsal cluster(threads > 1 ? Input(input) : std::move(input), how, warnings);
  SurviveAnswer answer{.each = each};
  answer.pending = deal_with_pending_pods(cluster, domains.size(), options.settles, warnings);
  answer.after = answer.before = cluster.use();
  LossShare all = lose_share(cluster, 0, warnings);
  for (std::size_t i = 0; i < later_shares.size(); ++i) {
    append_losses(later_shares[i].get(), all);
    warnings.add_all(later_warnings[i]);
  }

  answer.losses = std::move(all.losses);
  for (std::size_t node = 0; node < answer.after.size(); ++node) answer.after[node].held = all.held_in_worst[node];
  for (const std::string& node : domains[all.worst].nodes) answer.after[cluster.index_of(node)].is_lost = true;
  std::vector<std::size_t> failing;
  for (std::size_t i = 0; i < domains.size(); ++i) {
    if (answer.losses[i].harmed() > 0) failing.push_back(i);
  }
  std::ranges::sort(answer.losses, is_worse_loss);
  if (templates != nullptr)
    answer.remedy = find_remedy(cluster, each, domains, std::move(failing), *templates, warnings);
  return answer;
}

}  // namespace stowage::whatif
