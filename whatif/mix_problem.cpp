#include "whatif/mix_problem.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace stowage::whatif {
namespace {

bool fits_within(const Demand::Amounts& size, const Demand::Amounts& room) {
  return std::ranges::equal(size, room, std::less_equal());
}

std::vector<bool> verdicts_on(const Node& node, const std::vector<Demand::NodeRules>& rules) {
  std::vector<bool> verdicts;
  for (const Demand::NodeRules& each : rules) verdicts.push_back(each.admit(node));
  return verdicts;
}

}  // namespace

MixProblem::MixProblem(const Backlog& backlog, const host::Trials& trials, Market& market, Warnings& warnings)
    : demand(backlog), market_(market), cluster_(backlog.cluster()) {
  std::vector<Choice> all = classify_offers();
  drop_beaten(all);
  measure_rooms(std::move(all), warnings);
  measure_vacancies(trials);
  add_limits(trials);
}

/// Their room is their allocatable so far.
std::vector<MixProblem::Choice> MixProblem::classify_offers() {
  std::vector<Demand::NodeRules> rules = demand.rules;
  for (const Workload& each : cluster_.workloads) {
    if (each.kind == Workload::Kind::kDaemonSet)
      rules.push_back({.affinity = each.pod.spec->node_affinity, .tolerations = each.pod.spec->tolerations});
  }
  std::map<std::pair<std::optional<std::size_t>, std::vector<bool>>, std::uint32_t> known_admissions;
  std::map<std::vector<std::optional<std::string>>, std::uint32_t> known_domains;
  std::vector<Choice> all;
  for (const Offer& offer : market_.offers()) {
    const Node node = NodeTemplate{offer.shape}.copy_named(offer.name + "-added");
    const auto [admission, is_new] =
        known_admissions.try_emplace({offer.pool, verdicts_on(node, rules)}, admissions_.size());
    if (is_new) admissions_.push_back(admission->first.second);
    std::vector<std::optional<std::string>> values = {std::string(zone_of(node))};
    for (const std::string& key : demand.topology_keys)
      values.push_back(node.labels.contains(key) ? std::optional(*node.labels.find(key)) : std::nullopt);
    all.push_back({static_cast<std::uint32_t>(all.size()), offer.price, demand.room_on(node, {}), admission->second,
                   known_domains.try_emplace(values, known_domains.size()).first->second});
  }
  domains = static_cast<std::uint32_t>(known_domains.size());
  return all;
}

/// A larger node can draw pods away from where they would fit better, so a short list is kept whole. So are the
/// templates, which may come with static pods or devices.
void MixProblem::drop_beaten(std::vector<Choice>& all) {
  constexpr std::size_t kMostKeptWhole = 32;
  if (all.size() <= kMostKeptWhole) return;
  const auto beats = [&](const Choice& cheaper, const Choice& other) {
    const Offer& ours = market_.offers()[cheaper.offer];
    const Offer& theirs = market_.offers()[other.offer];
    const auto uses_no_more = [&](const auto& limit) {
      return use_of(ours.capacity, limit.first) <= use_of(theirs.capacity, limit.first);
    };
    return !ours.is_template && !theirs.is_template && fits_within(other.room, cheaper.room) &&
           (!ours.pool || std::ranges::all_of(market_.pools()[*ours.pool].limits, uses_no_more));
  };
  std::ranges::sort(all, [](const Choice& a, const Choice& b) {
    return std::tie(a.admission, a.domain, a.price, b.room, a.offer) <
           std::tie(b.admission, b.domain, b.price, a.room, b.offer);
  });
  std::size_t first_rival = 0;
  for (Choice& choice : std::exchange(all, {})) {
    if (!all.empty() && (all.back().admission != choice.admission || all.back().domain != choice.domain))
      first_rival = all.size();
    if (std::ranges::any_of(std::span(all).subspan(first_rival),
                            [&](const Choice& each) { return beats(each, choice); })) {
      has_every_offer = false;
    } else {
      all.push_back(std::move(choice));
    }
  }
  std::ranges::sort(all, {}, &Choice::offer);
}

void MixProblem::measure_rooms(std::vector<Choice> all, Warnings& warnings) {
  std::vector<std::uint32_t> offers;
  for (const Choice& choice : all) offers.push_back(choice.offer);
  market_.prepare(offers, warnings);
  std::set<std::string> too_small;
  for (Choice& choice : all) {
    const NodeTemplate& pattern = market_.template_of(choice.offer);
    Resources held;
    std::vector<BoundPod> daemons;
    for (const Pod* pod : pattern.daemons) held += daemons.emplace_back(BoundPod{pod}).pod->spec->requests.held;
    choice.room = demand.room_on(pattern.shape, daemons, pattern.devices.records_for(pattern.shape.name));
    bool has_room = true;
    for (const Replicas& each : pattern.misfits) {
      (Resources(held) += each.pod->spec->requests.held).for_each([&](std::string_view name, std::int64_t amount) {
        has_room &= amount <= pattern.shape.allocatable.amount(name);
      });
    }
    if (has_room) {
      choices.push_back(std::move(choice));
    } else if (const std::string& type = market_.offers()[choice.offer].type; too_small.insert(type).second) {
      warnings.inform("these types are not used where they have no room for their DaemonSets' pods", type);
    }
  }
}

/// Nodes that are counted together seem to hold more than they do, which only lowers the bound.
void MixProblem::measure_vacancies(const host::Trials& trials) {
  constexpr std::size_t kMostVacancies = 32;
  constexpr std::size_t kMostVerdicts = 100'000'000;
  const std::vector<Node>& nodes = trials.nodes();
  const bool looks_at_each = nodes.size() * (demand.kinds.size() + 10 * demand.rules.size()) <= kMostVerdicts;
  std::map<std::vector<bool>, std::size_t> known;
  for (NodeIndex index{}; index < nodes.size(); ++index) {
    std::vector<BoundPod> pods;
    trials.bound_pods().for_each_on(index, [&](const BoundPod& each) { pods.push_back(each); });
    const Demand::Amounts room = demand.room_on(nodes[index], pods);
    const std::vector<bool> verdicts = looks_at_each ? verdicts_on(nodes[index], demand.rules) : std::vector<bool>();
    const std::size_t group = nodes.size() <= kMostVacancies
                                  ? vacancies.size()
                                  : known.try_emplace(verdicts, known.size() % kMostVacancies).first->second;
    if (group == vacancies.size()) {
      const double most = looks_at_each ? 0 : kMostPendingPods;
      vacancies.push_back({Demand::Amounts(room.size()), std::vector(demand.kinds.size(), most)});
    }
    Vacancy& vacancy = vacancies[group];
    std::ranges::transform(vacancy.room, room, vacancy.room.begin(), std::plus());
    const bool is_host = nodes[index].labels.contains(kHostnameLabel);
    for (std::size_t k = 0; looks_at_each && k < demand.kinds.size(); ++k) {
      const Demand::Kind& kind = demand.kinds[k];
      if (verdicts[kind.rules])
        vacancy.most[k] += std::min(kind.most_in(room), kind.is_exclusive && is_host ? 1 : kind.count);
    }
  }
}

void MixProblem::add_limits(const host::Trials& trials) {
  const auto add = [&](std::size_t pool, std::string_view name, double amount) {
    for (Choice& choice : choices) {
      const Offer& offer = market_.offers()[choice.offer];
      if (offer.pool == pool) choice.uses.emplace_back(limits.size(), use_of(offer.capacity, name));
    }
    limits.push_back(amount);
  };
  const std::vector<NodePool>& pools = market_.pools();
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    has_weights_ |= pools[pool].weight != pools.front().weight;
    for (const auto& [name, amount] : market_.headroom(pool, trials.nodes()))
      add(pool, name, static_cast<double>(amount));
  }
  const std::vector<bool> is_possible = within_limits({});
  std::vector<bool> is_unlimited;
  for (const Choice& choice : choices) is_unlimited.push_back(choice.uses.empty());
  // Whatever the mix, the weights leave no more to a pool than when every pool that has limits is full.
  const Claims most = has_weights_ ? claims_while(is_unlimited) : Claims{is_possible};
  for (std::size_t pool = 0; pool < most.pods_by_pool.size(); ++pool) {
    if (pools[pool].weight < std::ranges::max(pools, {}, &NodePool::weight).weight)
      add(pool, NodePool::kNodes, most.pods_by_pool[pool]);
  }
  claims_.clear();
  std::size_t index = 0;
  for (Choice& choice : std::exchange(choices, {})) {
    if (is_possible[index] && most.by_choice[index]) choices.push_back(std::move(choice));
    ++index;
  }
}

double MixProblem::most_on(const Choice& choice, std::uint32_t kind) const {
  const Demand::Kind& of = demand.kinds[kind];
  return admissions_[choice.admission][of.rules] ? std::min(of.most_in(choice.room), of.is_exclusive ? 1 : of.count)
                                                 : 0;
}

std::vector<double> MixProblem::headroom_after(const Mix& mix) const {
  std::vector<double> left = limits;
  for (const auto& [choice, count] : mix) {
    for (const auto& [limit, use] : choices[choice].uses) left[limit] -= use * static_cast<double>(count);
  }
  return left;
}

std::vector<bool> MixProblem::within_limits(const Mix& mix) const {
  const std::vector<double> left = headroom_after(mix);
  std::vector<bool> fits;
  for (const Choice& choice : choices)
    fits.push_back(std::ranges::all_of(choice.uses, [&](const auto& use) { return use.second <= left[use.first]; }));
  return fits;
}

const MixProblem::Claims& MixProblem::claims_while(const std::vector<bool>& is_within_limits) const {
  const auto [known, is_new] = claims_.try_emplace(is_within_limits);
  if (!is_new) return known->second;
  known->second = {std::vector<bool>(choices.size()), std::vector<double>(market_.pools().size())};
  for (std::uint32_t kind = 0; kind < demand.kinds.size(); ++kind) add_claims_of(kind, is_within_limits, known->second);
  return known->second;
}

/// A pod claims the nodes that could take it, unless one of a heavier pool could still be added for it. One with
/// topology rules may need any domain, so it asks that in each.
void MixProblem::add_claims_of(std::uint32_t kind, const std::vector<bool>& is_within_limits, Claims& claims) const {
  const auto weight_of = [&](std::uint32_t choice) { return market_.pools()[*offer_of(choice).pool].weight; };
  std::vector<std::int32_t> heaviest(domains);
  const auto heaviest_for = [&](std::uint32_t choice) -> std::int32_t& {
    return heaviest[demand.kinds[kind].is_topological ? choices[choice].domain : 0];
  };
  std::vector<std::uint32_t> fitting;
  for (std::uint32_t choice = 0; choice < choices.size(); ++choice) {
    if (most_on(choices[choice], kind) == 0) continue;
    fitting.push_back(choice);
    if (is_within_limits[choice]) heaviest_for(choice) = std::max(heaviest_for(choice), weight_of(choice));
  }
  std::vector<bool> is_claimed(claims.pods_by_pool.size());
  for (const std::uint32_t choice : fitting) {
    if (weight_of(choice) < heaviest_for(choice)) continue;
    claims.by_choice[choice] = true;
    const std::size_t pool = *offer_of(choice).pool;
    if (!is_claimed[pool]) claims.pods_by_pool[pool] += demand.kinds[kind].count;
    is_claimed[pool] = true;
  }
}

std::vector<bool> MixProblem::open_choices(const Mix& mix) const {
  std::vector<bool> is_open = within_limits(mix);
  if (!has_weights_) return is_open;
  const Claims& claims = claims_while(is_open);
  std::vector<double> left = claims.pods_by_pool;
  for (const auto& [choice, count] : mix) left[*offer_of(choice).pool] -= static_cast<double>(count);
  for (std::uint32_t choice = 0; choice < choices.size(); ++choice)
    is_open[choice] = is_open[choice] && claims.by_choice[choice] && left[*offer_of(choice).pool] >= 1;
  return is_open;
}

bool MixProblem::allows(const Mix& mix) const {
  if (std::ranges::any_of(headroom_after(mix), [](double left) { return left < 0; })) return false;
  if (!has_weights_) return true;
  const Claims& claims = claims_while(within_limits(mix));
  const std::int32_t heaviest = std::ranges::max(market_.pools(), {}, &NodePool::weight).weight;
  std::vector<double> left = claims.pods_by_pool;
  return std::ranges::all_of(mix, [&](const auto& each) {
    const std::size_t pool = *offer_of(each.first).pool;
    left[pool] -= static_cast<double>(each.second);
    return claims.by_choice[each.first] && (left[pool] >= 0 || market_.pools()[pool].weight == heaviest);
  });
}

}  // namespace stowage::whatif
