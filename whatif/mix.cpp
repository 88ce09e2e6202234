#include "whatif/mix.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "whatif/seeds.h"

namespace stowage::whatif {
namespace {

constexpr double kForecasts = 400;

/// Runs are counted and not timed, so that the answer is the same on every machine.
std::uint64_t affordable_mixes(const Backlog& backlog, std::size_t trials, double effort) {
  constexpr double kWork = 9e6;  // A pod is one unit.
  constexpr double kFewest = 20;
  constexpr double kMost = 3000;
  const double run =
      static_cast<double>(backlog.pod_count() + 8 * backlog.queue().size() + 6 * backlog.nodes().size() + 200);
  return static_cast<std::uint64_t>(std::max(kFewest, effort * std::min(kMost, kWork / run / std::sqrt(trials))));
}

/// The mix and the largest node of each sort, which shows what the pods that are left out lack.
Mix with_largest_nodes(Mix mix, const MixProblem& problem) {
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::size_t>, std::uint32_t> largest;
  for (std::uint32_t choice = 0; choice < problem.choices.size(); ++choice) {
    const MixProblem::Choice& of = problem.choices[choice];
    for (std::size_t d = 0; d < of.room.size(); ++d) {
      std::uint32_t& known = largest.try_emplace({of.admission, of.domain, d}, choice).first->second;
      if (of.room[d] >= problem.choices[known].room[d]) known = choice;
    }
  }
  std::set<std::uint32_t> added;
  for (const auto& each : largest) {
    if (added.insert(each.second).second) ++mix[each.second];
  }
  return mix;
}

/// kube-scheduler spreads pods only over the domains that have nodes, so the cheapest mix may defeat the purpose.
void warn_of_narrow_spreads(const Backlog& backlog, const Market& market, Warnings& warnings) {
  std::map<std::string, bool> is_narrowed;
  const auto has_unused_domains = [&](const std::string& key) {
    std::set<std::string_view> used;
    for (const Node& node : backlog.nodes()) {
      if (const std::string* value = node.labels.find(key)) used.insert(*value);
    }
    return std::ranges::any_of(market.offers(), [&](const Offer& each) {
      const std::string* value = each.shape.labels.find(key);
      return value != nullptr && !used.contains(*value);
    });
  };
  for (const QueueEntry& entry : backlog.queue()) {
    for (const SpreadConstraint& each : entry.spread()) {
      if (!each.hard || each.min_domains > 1 || each.topology_key == kHostnameLabel) continue;
      const auto [known, is_new] = is_narrowed.try_emplace(each.topology_key);
      if (is_new) known->second = has_unused_domains(each.topology_key);
      if (!known->second) continue;
      warnings.inform(
          "these pods spread only over the domains that have nodes, and the mix leaves some without; minDomains asks "
          "for more",
          entry.describe(backlog.nodes()));
    }
  }
}

void warn_of_bare_nodes(const Backlog& backlog, const MixAnswer& answer, Warnings& warnings) {
  const Catalog& catalog = backlog.cluster().catalog;
  bool has_limits = false;
  catalog.for_each<CsiNode>([&](const CsiNode& each) { has_limits |= !each.limits.empty(); });
  if (!has_limits || std::ranges::none_of(backlog.queue(), &QueueEntry::has_volumes)) return;
  for (const MixAnswer::Purchase& each : answer.purchases) {
    if (catalog.find<CsiNode>(each.nodes.front().name) == nullptr)
      warnings.add("new nodes of these types have no CSINode, and so no limit on attached volumes", each.type);
  }
}

void warn_of_devices(const Backlog& backlog, const Plan& plan, const Market& market, Warnings& warnings) {
  const bool has_types = !std::ranges::all_of(market.offers(), &Offer::is_template);
  for (const QueueEntry& entry : backlog.queue()) {
    if (!entry.has_devices) continue;
    if (has_types && entry.pod->resource_claims) {
      warnings.add("these pods have ResourceClaims, and of new nodes only copies of --node-template have devices",
                   entry.describe(backlog.nodes()));
    }
    if (plan.next_unplaced(entry.first, entry.end()) < entry.end()) {
      warnings.add("the search only counts the devices that these pods select, so another mix may hold more of them",
                   entry.describe(backlog.nodes()));
    }
  }
}

void warn_of_full_pools(const Mix& mix, const MixProblem& problem, const Market& market, std::span<const Node> nodes,
                        Warnings& warnings) {
  for (std::size_t pool = 0; pool < market.pools().size(); ++pool) {
    for (auto [name, left] : market.headroom(pool, nodes)) {
      for (const auto& [choice, count] : mix)
        left -= problem.offer_of(choice).pool == pool ? count * use_of(problem.offer_of(choice).capacity, name) : 0;
      const auto is_barred = [&, &name = name, left = left](const Offer& each) {
        return each.pool == pool && use_of(each.capacity, name) > left;
      };
      if (std::ranges::any_of(market.offers(), is_barred))
        warnings.inform("these limits of NodePools keep further nodes out", market.pools()[pool].key + ' ' + name);
    }
  }
}

std::vector<MixAnswer::LeftOut> list_left_out(const Backlog& backlog, const Plan& plan) {
  std::vector<MixAnswer::LeftOut> left_out;
  for (PodIndex pod{}; (pod = plan.next_unplaced(pod, plan.end())) < plan.end(); ++pod) {
    const Pod& of = *backlog.entry_of(pod).pod;
    const bool is_named_by_owner = backlog.entry_of(pod).workload == nullptr && !of.owner.name.empty();
    left_out.push_back(
        {backlog.qualified_name(pod), of.ns + '/' + (is_named_by_owner ? of.owner.name : of.name), plan.reason(pod)});
  }
  return left_out;
}

}  // namespace

std::int64_t MixAnswer::nodes() const {
  std::int64_t count = 0;
  for (const Purchase& each : purchases) count += std::ssize(each.nodes);
  return count;
}

double MixAnswer::cost() const {
  double sum = 0;
  for (const Purchase& each : purchases) sum += each.price * static_cast<double>(each.nodes.size());
  return sum;
}

MixAnswer find_mix(std::span<host::Trials* const> trials, Market& market, std::span<const Replicas> further,
                   const MixOptions& options, Warnings& warnings) {
  Warnings repeated;
  const host::Placement first = trials.front()->run(further, repeated);
  // A run without the new nodes takes back those admissions of Kueue that depend on nodes.
  const Backlog& asked =
      further.empty() && first.backlog->admissions() != nullptr ? trials.front()->original() : *first.backlog;
  const MixProblem problem(asked, *trials.front(), market, warnings);
  MixRunner runner(problem, market, further, *first.backlog);
  optimize::Deadline deadline(options.deadline);
  const std::uint64_t most_mixes = affordable_mixes(*first.backlog, trials.size(), options.effort);
  const auto most_forecasts = static_cast<std::uint64_t>(std::ceil(kForecasts * options.effort));
  const MixSearchResult found = search_for_mix(
      problem, runner, trials, {options.minimize, most_mixes, most_forecasts, options.report_progress}, deadline);

  MixAnswer answer{.minimize = options.minimize,
                   .is_priced_by_cpu = market.is_priced_by_cpu(),
                   .bound = found.bound,
                   .is_best = found.is_best,
                   .hit_time_limit = deadline.was_hit(),
                   .mixes_run = found.mixes_run};
  for (const auto& [choice, count] : found.mix) {
    const Offer& offer = problem.offer_of(choice);
    MixAnswer::Purchase& purchase = answer.purchases.emplace_back(MixAnswer::Purchase{
        problem.choices[choice].offer, offer.type, offer.pool ? market.pools()[*offer.pool].key : "", offer.price});
    for (const std::string& name : runner.names_for(choice, count))
      purchase.nodes.push_back(market.template_of(purchase.offer).copy_named(name));
  }

  Plan ample;
  if (found.unplaced > 0) {
    warn_of_full_pools(found.mix, problem, market, trials.front()->nodes(), warnings);
    runner.run(with_largest_nodes(found.mix, problem), *trials.front(), repeated,
               [&](host::Placement& placement) { ample = std::move(placement.plan); });
  }
  const auto works_worst = [&](host::Trials* each) { return runner.run(found.mix, *each).unplaced == found.unplaced; };
  Warnings own;
  runner.run(found.mix, **std::ranges::find_if(trials.begin(), trials.end() - 1, works_worst), own,
             [&](host::Placement& placement) {
               if (ample.size() == placement.plan.size()) placement.plan.take_reasons_from(ample);
               answer.pods = placement.plan.size();
               answer.left_out = list_left_out(*placement.backlog, placement.plan);
               if (!found.mix.empty()) warn_of_narrow_spreads(*placement.backlog, market, own);
               warn_of_bare_nodes(*placement.backlog, answer, own);
               warn_of_devices(*placement.backlog, placement.plan, market, own);
             });
  add_new_warnings(own, warnings);
  return answer;
}

}  // namespace stowage::whatif
