#include "whatif/consolidation/limits.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "optimize/linear_bound.h"
#include "whatif/node_factory.h"

namespace stowage::whatif::consolidation {
namespace {

/// Far below a millicore or a byte, and above the rounding of a percentage.
constexpr double kTolerance = 1e-3;
/// With more domains, the loss of one takes little away.
constexpr std::size_t kMostCountedDomains = 16;

/// A saving is a sum of whole prices, so a multiple of what divides them all.
double round_down_to_prices(double saving, const optimize::LinearProgram& program) {
  constexpr double kMillion = 1e6;
  std::int64_t divisor = 0;
  for (const optimize::LinearProgram::Activity& each : program.activities) {
    const double millionths = std::abs(each.gain) * kMillion;
    if (millionths > 1e15 || std::abs(millionths - std::round(millionths)) > 1e-6) return saving;
    divisor = std::gcd(divisor, std::llround(millionths));
  }
  const double unit = static_cast<double>(divisor) / kMillion;
  return divisor == 0 ? saving : std::floor(saving / unit * (1 + 1e-9) + 1e-6) * unit;
}

/// Cordoned, or tainted for its state, as one that is not ready is.
bool is_closed_for_now(const Node& node) {
  return node.unschedulable || std::ranges::any_of(node.taints, [](const Taint& taint) {
           return taint.effect != TaintEffect::kPreferNoSchedule && is_passing(taint);
         });
}

}  // namespace

Limits::Limits(const Rehearsal& cluster, const Census& census, const Substitutes& substitutes, const Market* market,
               const ConsolidationSettings& settings, std::span<const NodeGroup> domains)
    : cluster_(cluster),
      census_(census),
      substitutes_(substitutes),
      market_(market),
      settings_(settings),
      mean_room_(census.territories.size(), Sizes(census.columns.size())),
      of_nodes_(census.machines.size()),
      of_substitutes_(substitutes.all().size()) {
  for (std::uint32_t territory = 0; territory < census.territories.size(); ++territory) add_host_limit(territory);
  add_room_limits();
  for (const NodeGroup& domain : domains.first(domains.size() <= kMostCountedDomains ? domains.size() : 0))
    add_outage_limits(domain);
  for (std::size_t column = 0; column < census.columns.size(); ++column) {
    if (settings.headroom_percent > 0 && census.columns[column].resource != kPods) add_headroom_limit(column);
  }
  if (settings.most_evictions) {
    const std::uint32_t limit = add_limit({Limit::Kind::kEvictions}, static_cast<double>(*settings.most_evictions));
    for (NodeIndex node{}; node < of_nodes_.size(); ++node)
      of_nodes_[node].push_back({limit, static_cast<double>(census.machines[node].movers.size())});
  }
  if (market != nullptr) add_pool_limits();
  left_ = at_start_;
}

/// One that is exceeded from the start may be exceeded no further.
std::uint32_t Limits::add_limit(Limit limit, double slack, double capacity) {
  limits_.push_back(std::move(limit));
  return at_start_.emplace_back(Amount{static_cast<std::uint32_t>(at_start_.size()), std::max(0.0, slack), capacity})
      .limit;
}

void Limits::add_host_limit(std::uint32_t territory) {
  const Territory& hosts = census_.territories[territory];
  if (hosts.hosts_needed < 2) return;
  const std::uint32_t limit =
      add_limit({Limit::Kind::kHosts, territory}, static_cast<double>(hosts.nodes.size() - hosts.hosts_needed));
  for (const NodeIndex node : hosts.nodes) of_nodes_[node].push_back({limit, 1});
  for (std::uint32_t each = 0; each < of_substitutes_.size(); ++each) {
    if (std::ranges::binary_search(substitutes_[each].territories, territory))
      of_substitutes_[each].push_back({limit, -1});
  }
}

void Limits::add_room_limits() {
  // By territory, in order of node: what each node's pods would ask of it.
  std::vector<std::vector<std::pair<NodeIndex, Sizes>>> loads(census_.territories.size());
  const auto load_of = [&](std::uint32_t territory, NodeIndex node) -> Sizes& {
    if (loads[territory].empty() || loads[territory].back().first != node)
      loads[territory].emplace_back(node, Sizes(census_.columns.size()));
    return loads[territory].back().second;
  };
  for (NodeIndex node{}; node < of_nodes_.size(); ++node) {
    for (const std::uint32_t territory : census_.machines[node].territories) load_of(territory, node);
    for (const Census::Mover& mover : census_.machines[node].movers) {
      if (!mover.demand) continue;
      const Demand& demand = census_.demands[*mover.demand];
      for (const std::uint32_t territory : census_.territories[demand.territory].within) {
        Sizes& load = load_of(territory, node);
        std::ranges::transform(load, demand.request, load.begin(), std::plus());
      }
    }
  }
  for (auto territory = static_cast<std::uint32_t>(loads.size()); territory-- > 0;) {
    for (std::size_t column = 0; column < census_.columns.size(); ++column) {
      const auto asks = [&](const auto& load) { return load.second[column] > 0; };
      if (census_.columns[column].is_filtered && std::ranges::any_of(loads[territory], asks))
        add_room_limit(territory, column, loads[territory]);
    }
  }
}

void Limits::add_room_limit(std::uint32_t territory, std::size_t column,
                            std::span<const std::pair<NodeIndex, Sizes>> loads) {
  const std::uint32_t limit = add_limit({Limit::Kind::kRoom, territory, column}, 0);
  for (const auto& [node, load] : loads) {
    const bool is_member = census_.territories[territory].has[node];
    const double free = is_member ? census_.machines[node].free[column] : 0;
    const double capacity = is_member ? census_.machines[node].allocatable[column] : 0;
    of_nodes_[node].push_back({limit, free + load[column], capacity});
    at_start_[limit].slack += free;
    at_start_[limit].capacity += capacity;
  }
  mean_room_[territory][column] =
      at_start_[limit].slack / std::max(1.0, static_cast<double>(census_.territories[territory].nodes.size()));
  for (std::uint32_t index = 0; index < of_substitutes_.size(); ++index) {
    const Substitute& each = substitutes_[index];
    if (std::ranges::binary_search(each.territories, territory))
      of_substitutes_[index].push_back({limit, -each.free[column], -each.allocatable[column]});
  }
}

/// Each limit on room or hosts again, with the domain's nodes gone from the start.
void Limits::add_outage_limits(const NodeGroup& domain) {
  const auto first = static_cast<std::uint32_t>(limits_.size());
  std::uint32_t plain = 0;
  for (; plain < first && limits_[plain].domain.empty(); ++plain) {
    Limit limit = limits_[plain];
    limit.domain = domain.name;
    add_limit(std::move(limit), at_start_[plain].slack);
  }
  const auto copy_uses = [&](Uses& uses, bool is_lost) {
    for (std::size_t i = 0; i < uses.size() && uses[i].limit < plain; ++i) {
      if (is_lost) {
        at_start_[first + uses[i].limit].slack -= uses[i].slack;
      } else {
        uses.push_back({first + uses[i].limit, uses[i].slack});
      }
    }
  };
  for (NodeIndex node{}; node < of_nodes_.size(); ++node)
    copy_uses(of_nodes_[node], std::ranges::binary_search(domain.nodes, cluster_.nodes()[node].name));
  for (std::uint32_t each = 0; each < of_substitutes_.size(); ++each) {
    const std::string* value = substitutes_[each].pattern.shape.labels.find(settings_.survive);
    if (value == nullptr || *value != domain.name) copy_uses(of_substitutes_[each], false);
  }
  for (Amount& each : std::span(at_start_).subspan(first)) each.slack = std::max(0.0, each.slack);
}

/// In hundredths, so that the sums are of whole numbers.
void Limits::add_headroom_limit(std::size_t column) {
  const auto spare = [&](const Sizes& free, const Sizes& allocatable) {
    return 100 * free[column] - settings_.headroom_percent * allocatable[column];
  };
  const std::uint32_t limit = add_limit({Limit::Kind::kHeadroom, 0, column}, 0);
  double slack = 0;
  for (NodeIndex node{}; node < of_nodes_.size(); ++node) {
    const Census::Machine& machine = census_.machines[node];
    double use = is_closed_for_now(cluster_.nodes()[node]) ? 0 : spare(machine.free, machine.allocatable);
    slack += use;
    for (const Census::Mover& mover : machine.movers)
      use += mover.demand ? 100 * census_.demands[*mover.demand].request[column] : 0;
    of_nodes_[node].push_back({limit, use});
  }
  at_start_[limit].slack = std::max(0.0, slack);
  for (std::uint32_t each = 0; each < of_substitutes_.size(); ++each)
    of_substitutes_[each].push_back({limit, -spare(substitutes_[each].free, substitutes_[each].allocatable)});
}

/// New nodes come before old ones go, so those give nothing back.
void Limits::add_pool_limits() {
  for (std::size_t pool = 0; pool < market_->pools().size(); ++pool) {
    for (const auto& [name, amount] : market_->headroom(pool, cluster_.nodes())) {
      const std::uint32_t limit = add_limit({Limit::Kind::kPool}, static_cast<double>(amount));
      for (std::uint32_t each = 0; each < of_substitutes_.size(); ++each) {
        const Offer& offer = *substitutes_[each].offer;
        if (offer.pool == pool)
          of_substitutes_[each].push_back({limit, static_cast<double>(use_of(offer.capacity, name))});
      }
    }
  }
}

Limits::Uses Limits::uses_of(const Move& move) const {
  Uses all;
  for (const NodeIndex node : move.nodes) all.insert(all.end(), of_nodes_[node].begin(), of_nodes_[node].end());
  for (const std::uint32_t each : move.substitutes)
    all.insert(all.end(), of_substitutes_[each].begin(), of_substitutes_[each].end());
  std::ranges::stable_sort(all, {}, &Amount::limit);
  Uses sums;
  for (const Amount& each : all) {
    if (sums.empty() || sums.back().limit != each.limit) sums.push_back({each.limit});
    sums.back().slack += each.slack;
    sums.back().capacity += each.capacity;
  }
  return sums;
}

void Limits::take(const Move& move) {
  for (const Amount& use : uses_of(move)) {
    left_[use.limit].slack -= use.slack;
    left_[use.limit].capacity -= use.capacity;
  }
}

void Limits::restart(Moves& moves) {
  while (true) {
    left_ = at_start_;
    for (const Move& move : moves) take(move);
    const auto exceeded = std::ranges::find_if(
        left_, [&](const Amount& each) { return each.slack < -kTolerance && limits_[each.limit].domain.empty(); });
    if (exceeded == left_.end()) return;
    const auto uses_it = [&](const Amount& use) { return use.limit == exceeded->limit && use.slack > 0; };
    const auto last = std::find_if(moves.rbegin(), moves.rend(),
                                   [&](const Move& move) { return std::ranges::any_of(uses_of(move), uses_it); });
    moves.erase(std::prev(last.base()));
  }
}

double Limits::reserve_of(std::uint32_t limit, Caution caution) const {
  const Amount& left = left_[limit];
  const double most = limits_[limit].territory == 0 ? caution.reserve : caution.reserve / 2;
  return left.capacity > 0 ? std::clamp(left.slack / left.capacity, 0.0, most) : 0;
}

/// Above zero if the use is too much.
double Limits::shortfall(const Amount& use, Caution caution) const {
  if (!caution.heeds_outages && !limits_[use.limit].domain.empty()) return 0;
  const Amount& left = left_[use.limit];
  return use.slack - std::max(0.0, left.slack) + reserve_of(use.limit, caution) * (left.capacity - use.capacity) -
         kTolerance;
}

std::optional<std::uint32_t> Limits::objection_to(const Move& move, Caution caution) const {
  for (const Amount& use : uses_of(move)) {
    if (shortfall(use, caution) > 0) return use.limit;
  }
  return std::nullopt;
}

std::optional<std::size_t> Limits::copies_needed(const std::vector<NodeIndex>& nodes, std::uint32_t substitute,
                                                 Caution caution) const {
  constexpr double kMostCopies = 256;
  const Uses& gives = of_substitutes_[substitute];
  double copies = 1;
  for (const Amount& use : uses_of({nodes})) {
    const double lack = shortfall(use, caution);
    if (lack <= 0) continue;
    const auto given = std::ranges::lower_bound(gives, use.limit, {}, &Amount::limit);
    if (given == gives.end() || given->limit != use.limit) return std::nullopt;
    const double gain = reserve_of(use.limit, caution) * given->capacity - given->slack;
    if (gain * kMostCopies < lack) return std::nullopt;
    copies = std::max(copies, std::ceil(lack / gain));
  }
  return static_cast<std::size_t>(copies);
}

double Limits::strain_of(NodeIndex node) const {
  double strain = 0;
  for (const Amount& use : of_nodes_[node]) {
    if (limits_[use.limit].kind == Limit::Kind::kRoom)
      strain = std::max(strain, use.slack / std::max(1.0, at_start_[use.limit].slack));
  }
  return strain;
}

double Limits::awkwardness_of(NodeIndex node) const {
  double most = 0;
  for (const Census::Mover& mover : census_.machines[node].movers) {
    if (!mover.demand) continue;
    const Demand& demand = census_.demands[*mover.demand];
    for (std::size_t column = 0; column < demand.request.size(); ++column) {
      const double room = mean_room_[demand.territory][column];
      if (room > 0) most = std::max(most, demand.request[column] / room);
    }
  }
  return most;
}

Stay Limits::explain(std::uint32_t index) const {
  const Limit& limit = limits_[index];
  if (limit.kind == Limit::Kind::kEvictions || limit.kind == Limit::Kind::kPool) {
    return {Stay::Kind::kEvictions,
            fmt::format("Draining it would exceed --max-evictions {}.", settings_.most_evictions.value_or(0))};
  }
  if (limit.kind == Limit::Kind::kHeadroom) {
    return {Stay::Kind::kHeadroom, fmt::format("Without it, less than {}% of the {} would be free.",
                                               settings_.headroom_percent, census_.columns[limit.column].resource)};
  }
  const Territory& territory = census_.territories[limit.territory];
  const bool is_room = limit.kind == Limit::Kind::kRoom;
  const std::string lack =
      is_room ? fmt::format("the other nodes that its pods may use have too little {}",
                            census_.columns[limit.column].resource == kPods ? "room under their limits on pods"
                                                                            : census_.columns[limit.column].resource)
              : fmt::format("{} needs {} nodes, since its pods may not share one",
                            cluster_.availability().name_of(territory.needs_hosts), territory.hosts_needed);
  if (!limit.domain.empty())
    return {Stay::Kind::kSurvival, fmt::format("It is needed if {} is lost: {}.", limit.domain, lack)};
  return is_room ? Stay{Stay::Kind::kNoRoom, 'T' + lack.substr(1) + '.'} : Stay{Stay::Kind::kOnePerNode, lack + '.'};
}

/// The most that it could add, with no DaemonSet pods and in every territory.
double Limits::gain_from(const Offer& offer, const Limit& limit) const {
  if (limit.kind == Limit::Kind::kHosts) return 1;
  if (limit.kind != Limit::Kind::kRoom && limit.kind != Limit::Kind::kHeadroom) return 0;
  const auto amount = static_cast<double>(offer.shape.allocatable.amount(census_.columns[limit.column].resource));
  return limit.kind == Limit::Kind::kRoom ? amount : amount * (100 - settings_.headroom_percent);
}

static std::map<Sizes, const Offer*> cheapest_of_each_size(std::span<const Offer> offers, const Census& census) {
  std::map<Sizes, const Offer*> cheapest;
  for (const Offer& offer : offers) {
    const Offer*& known = cheapest[census.sizes_of(offer.shape.allocatable)];
    if (known == nullptr || offer.price < known->price) known = &offer;
  }
  return cheapest;
}

double Limits::most_saving() const {
  // A new node might be in any territory, so with a catalog only the widest says something.
  const auto counts = [&](std::uint32_t index) {
    const Limit& limit = limits_[index];
    return limit.domain.empty() && (market_ == nullptr || limit.territory == 0 || limit.kind == Limit::Kind::kHosts);
  };
  optimize::LinearProgram program;
  for (const Amount& each : at_start_) program.limits.push_back(each.slack);
  double all = 0;
  for (NodeIndex node{}; node < of_nodes_.size(); ++node) {
    const auto is_too_much = [&](const Amount& use) {
      return counts(use.limit) && limits_[use.limit].kind != Limit::Kind::kHeadroom &&
             use.slack > at_start_[use.limit].slack;
    };
    if (census_.machines[node].blocker || (market_ == nullptr && std::ranges::any_of(of_nodes_[node], is_too_much)))
      continue;
    optimize::LinearProgram::Activity& removal = program.activities.emplace_back();
    all += removal.gain = census_.machines[node].cost;
    for (const Amount& use : of_nodes_[node]) {
      if (counts(use.limit)) removal.uses.emplace_back(use.limit, use.slack);
    }
  }
  const std::span<const Offer> offers = market_ != nullptr ? std::span(market_->offers()) : std::span<const Offer>();
  for (const auto& [size, offer] : cheapest_of_each_size(offers, census_)) {
    if (offer->price == 0) return all;
    optimize::LinearProgram::Activity& purchase = program.activities.emplace_back();
    purchase.gain = -offer->price;
    purchase.most = all / offer->price;
    for (std::uint32_t limit = 0; limit < limits_.size(); ++limit) {
      const double gain = counts(limit) ? gain_from(*offer, limits_[limit]) : 0;
      if (gain > 0) purchase.uses.emplace_back(limit, -gain);
    }
  }
  const double saving = std::min(all, optimize::most_gain(program));
  // Dearer offers of one size count toward what divides all prices.
  for (const Offer& offer : offers) program.activities.push_back({offer.price});
  return round_down_to_prices(saving, program);
}

}  // namespace stowage::whatif::consolidation
