#include "reference/verify/admission_check.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

namespace stowage::reference {
namespace {

/// A flavor and a resource.
using Supply = std::pair<std::string_view, std::string_view>;

/// A ClusterQueue or a cohort.
struct Lender {
  std::string name;
  Lender* parent = nullptr;
  std::vector<const Lender*> members;
  std::map<Supply, ResourceGroup::Quota> quotas;
  std::map<Supply, Amount> own_use;
  std::set<Supply> drawn_on;  ///< By new admissions.
  bool has_lost_workloads = false;

  ResourceGroup::Quota quota(const Supply& supply) const {
    return quotas.contains(supply) ? quotas.at(supply) : ResourceGroup::Quota();
  }

  /// Its own quota, and what its members may lend.
  Amount pool(const Supply& supply) const {
    Amount sum = quota(supply).nominal;
    for (const Lender* member : members) sum += member->pool(supply) - member->unlendable(supply);
    return sum;
  }

  Amount unlendable(const Supply& supply) const {
    const std::optional<std::int64_t> limit = quota(supply).lending_limit;
    return limit ? std::max<Amount>(0, pool(supply) - *limit) : 0;
  }

  Amount use(const Supply& supply) const {
    Amount sum = own_use.contains(supply) ? own_use.at(supply) : 0;
    for (const Lender* member : members) sum += std::max<Amount>(0, member->use(supply) - member->unlendable(supply));
    return sum;
  }

  bool is_exceeded(const Supply& supply) const {
    const std::optional<std::int64_t> limit = parent == nullptr ? 0 : quota(supply).borrowing_limit;
    return limit && use(supply) > pool(supply) + *limit;
  }
};

class AdmissionCheck {
 public:
  explicit AdmissionCheck(const Catalog& catalog) : catalog_(catalog) {
    for (const ClusterQueue* queue : catalog.by_name<ClusterQueue>())
      define(queues_[queue->key], "ClusterQueue " + queue->key, queue->groups, queue->cohort);
    for (const QueueCohort* cohort : catalog.by_name<QueueCohort>()) cohort_named(cohort->key);
  }

  void add(const Admissions::Holding& holding) {
    using enum Admissions::Holding::State;
    Lender& queue = queues_.at(holding.queue->key);
    queue.has_lost_workloads |= holding.state == kEvicted && holding.queue->in_queue == ClusterQueue::Victims::kNever;
    if (holding.state == kEvicted) return;
    for (const auto& [supply, quota] : queue.quotas) {
      const Amount amount = Amount{holding.count} * holding.pod->spec->requests.held.amount(supply.second);
      if (amount == 0 || std::ranges::count(holding.flavors, supply.first) == 0) continue;
      queue.own_use[supply] += amount;
      if (holding.state == kNew) queue.drawn_on.insert(supply);
    }
  }

  std::vector<std::string> violations() const {
    std::set<std::string> lines;
    for (const auto& [name, queue] : queues_) {
      for (const Supply& supply : queue.drawn_on) check_path(queue, supply, lines);
      const auto is_filled = [&queue = queue](const auto& each) {
        return queue.use(each.first) >= each.second.nominal;
      };
      if (queue.has_lost_workloads && std::ranges::none_of(queue.quotas, is_filled))
        lines.insert(fmt::format("{} is left below its nominal quota", queue.name));
    }
    return {lines.begin(), lines.end()};
  }

 private:
  static void check_path(const Lender& lender, const Supply& supply, std::set<std::string>& lines) {
    if (lender.is_exceeded(supply))
      lines.insert(fmt::format("{} is overdrawn in {} of flavor {}", lender.name, supply.second, supply.first));
    if (lender.parent != nullptr && lender.use(supply) > lender.unlendable(supply))
      check_path(*lender.parent, supply, lines);
  }

  void define(Lender& lender, std::string name, const std::vector<ResourceGroup>& groups, const std::string& parent) {
    lender.name = std::move(name);
    for (const ResourceGroup& group : groups) {
      for (const ResourceGroup::Flavor& flavor : group.flavors) {
        for (const ResourceGroup::Quota& quota : flavor.quotas) lender.quotas[{flavor.name, quota.resource}] = quota;
      }
    }
    if (parent.empty() || !has_root(parent)) return;
    lender.parent = &cohort_named(parent);
    lender.parent->members.push_back(&lender);
  }

  bool has_root(const std::string& name) const {
    const auto* cohort = catalog_.find<QueueCohort>(name);
    for (int depth = 0; cohort != nullptr && depth <= kDeepestCohort; ++depth)
      cohort = catalog_.find<QueueCohort>(cohort->parent);
    return cohort == nullptr;
  }

  Lender& cohort_named(const std::string& name) {
    static const QueueCohort kImplied;
    const auto [entry, is_new] = cohorts_.try_emplace(name);
    const auto* given = catalog_.find<QueueCohort>(name);
    const QueueCohort& cohort = given != nullptr ? *given : kImplied;
    if (is_new) define(entry->second, "Cohort " + name, cohort.groups, cohort.parent);
    return entry->second;
  }

  const Catalog& catalog_;
  std::map<std::string, Lender> queues_;
  std::map<std::string, Lender> cohorts_;
};

}  // namespace

std::vector<std::string> check_admissions(const Admissions& admissions, const Catalog& catalog) {
  AdmissionCheck check(catalog);
  for (const Admissions::Holding& holding : admissions.holdings) check.add(holding);
  return check.violations();
}

}  // namespace stowage::reference
