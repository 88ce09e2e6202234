#include "whatif/outages.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "whatif/boundary.h"
#include "whatif/size.h"

namespace stowage::whatif {
namespace {

class RemedySearch {
 public:
  RemedySearch(Rehearsal& cluster, const std::string& label, std::span<const NodeGroup> domains,
               std::vector<NodeTemplate> templates)
      : cluster_(cluster), label_(label), domains_(domains), templates_(std::move(templates)) {}

  Remedy run(std::vector<std::size_t> failing) && {
    std::vector<std::size_t> all(domains_.size());
    std::iota(all.begin(), all.end(), 0);
    Remedy remedy;
    // New nodes can also do harm, as when they bring a new domain of a spread constraint.
    for (std::size_t known = 0; std::exchange(known, failing.size()) < failing.size();) {
      remedy.nodes = search(failing);
      const Assessment everywhere = assess(remedy.nodes, remedy.nodes > 0 ? all : failing);
      remedy.beyond_help = everywhere.shortfalls;
      for (const std::size_t domain : everywhere.failing) {
        if (std::ranges::count(failing, domain) == 0) failing.push_back(domain);
      }
    }
    std::map<std::string, std::int64_t> by_domain;
    for (const Added& each : added_) ++by_domain[each.domain];
    if (label_ != kEachNode) remedy.by_domain.assign(by_domain.begin(), by_domain.end());
    set_added_nodes(0);
    return remedy;
  }

 private:
  struct Added {
    Rehearsal::Mark before;
    std::string name;
    std::string domain;
  };

  struct Assessment {
    std::size_t harmed = 0;
    std::uint64_t placed = 0;
    std::int64_t wanted = 0;  ///< The new nodes of one shape that a waiting pod might need before it can use any.
    std::vector<std::size_t> failing;
    std::vector<Remedy::Shortfall> shortfalls;
  };

  /// The fewest that do as well as any number.
  std::int64_t search(std::span<const std::size_t> domains) {
    const auto shapes = std::ssize(templates_);
    Assessment last = assess(0, domains);
    std::size_t least_harm = last.harmed;
    std::int64_t enough = 0;
    std::int64_t too_few = -1;
    for (std::int64_t tried = 0, more = shapes; last.wanted > 0 && more <= kMostAddedNodes; more *= 4) {
      const Assessment next = assess(more, domains);
      const bool has_gained = next.harmed < least_harm;
      if (has_gained) std::tie(least_harm, enough, too_few) = std::tuple(next.harmed, more, tried);
      if (!has_gained && next.placed <= last.placed && more >= 2 * shapes * next.wanted) break;
      last = next;
      tried = more;
    }
    return find_boundary(enough, too_few,
                         [&](std::int64_t nodes) { return assess(nodes, domains).harmed <= least_harm; });
  }

  Assessment assess(std::int64_t nodes, std::span<const std::size_t> domains) {
    set_added_nodes(nodes);
    absl::flat_hash_map<std::string_view, std::vector<std::string>> added_to;
    for (const Added& each : added_) added_to[each.domain].push_back(each.name);
    Assessment assessment;
    for (const std::size_t domain : domains) {
      std::vector<std::string> lost = domains_[domain].nodes;
      if (label_ != kEachNode) std::ranges::copy(added_to[domains_[domain].name], std::back_inserter(lost));
      Warnings repeated;
      const Outage outage(cluster_, lost, repeated);
      assessment.placed += outage.placed();
      const std::size_t harmed = outage.harmed();
      if (harmed == 0) continue;
      assessment.harmed += harmed;
      assessment.wanted = std::max(assessment.wanted, nodes_wanted(outage));
      assessment.failing.push_back(domain);
      assessment.shortfalls.push_back(
          {domains_[domain].name, harmed, std::ranges::find_if(outage.replacements(), Outage::is_harmed)->reason});
    }
    return assessment;
  }

  /// 0 if no node could help.
  static std::int64_t nodes_wanted(const Outage& outage) {
    constexpr std::int64_t kMostDomains = 1000;
    std::int64_t wanted = 0;
    std::int64_t gang_members = 0;
    for (const Replacement& each : outage.replacements()) {
      if (!Outage::is_harmed(each) || (!each.waits && !each.is_victim)) continue;
      gang_members += each.pod.group ? 1 : 0;
      wanted = std::max<std::int64_t>({wanted, gang_members, 1});
      for (const SpreadConstraint& spread : each.pod.spec->spread)
        wanted = std::max(wanted, std::min<std::int64_t>(spread.min_domains, kMostDomains));
    }
    return wanted;
  }

  void set_added_nodes(std::int64_t nodes) {
    if (nodes < std::ssize(added_)) {
      cluster_.roll_back(added_[nodes].before);
      added_.resize(nodes);
    }
    Warnings repeated;
    for (std::int64_t number = std::ssize(added_); number < nodes; ++number) {
      const NodeTemplate& next = templates_[number % templates_.size()];
      const std::string* domain = next.shape.labels.find(label_);
      const Rehearsal::Mark before = cluster_.mark();
      std::string name = cluster_.add_node(next, name_of_copy(next.shape, number), repeated);
      if (domain != nullptr) domain = cluster_.nodes().back().labels.find(label_);
      added_.push_back({before, std::move(name), domain != nullptr ? *domain : ""});
    }
  }

  Rehearsal& cluster_;
  const std::string& label_;
  std::span<const NodeGroup> domains_;
  std::vector<NodeTemplate> templates_;
  std::vector<Added> added_;
};

}  // namespace

Outage::Outage(Rehearsal& cluster, std::span<const std::string> nodes, Warnings& warnings)
    : cluster_(cluster), mark_(cluster.mark()) {
  cluster.lose(nodes, replacements_, warnings);
  for (const Replacement& each : replacements_)
    meanwhile_[each.lineage.workload] = cluster.availability().running()[each.lineage.workload];
  pending_placed_ = cluster.schedule_with_pending(replacements_, warnings);
}

std::size_t Outage::harmed() const { return std::ranges::count_if(replacements_, is_harmed); }

std::uint64_t Outage::placed() const {
  return pending_placed_ + std::ranges::count_if(replacements_, &Replacement::is_placed);
}

Remedy find_remedy(Rehearsal& cluster, const std::string& label, std::span<const NodeGroup> domains,
                   std::vector<std::size_t> failing, const Cluster& templates, Warnings& warnings) {
  Cluster dealt = templates;
  dealt.nodes.clear();
  for (const Node& shape : templates.nodes) {
    if (label == kEachNode || label == kHostnameLabel || shape.labels.contains(label)) {
      dealt.nodes.push_back(shape);
      continue;
    }
    for (const NodeGroup& domain : domains) dealt.nodes.emplace_back(shape).labels.set(label, domain.name);
  }
  Remedy remedy =
      RemedySearch(cluster, label, domains, cluster.factory().read(dealt, warnings)).run(std::move(failing));
  for (const Node& shape : templates.nodes) remedy.templates.push_back(shape.name);
  return remedy;
}

}  // namespace stowage::whatif
