#include "reference/verify/placement_check.h"

#include <algorithm>
#include <map>
#include <set>

#include "model/device_lookup.h"
#include "model/refusal.h"
#include "reference/gpus.h"

namespace stowage::reference {
namespace {

using Kind = PodAffinityTerm::Kind;

/// Values filed under a label that a pod must have for them to concern it, so that a large plan is checked in seconds.
template <class Value>
using ByLabel = std::map<Labels::Label, std::vector<Value>>;

const Labels::Label kAnyLabel;

std::vector<Labels::Label> required_labels(const LabelSelector& selector) {
  std::vector<Labels::Label> labels{kAnyLabel};
  for (const Requirement& each : selector.requirements) {
    if (each.op == Operator::kIn && each.values.size() == 1) labels.emplace_back(each.key, each.values.front());
  }
  return labels;
}

template <class Value>
std::vector<Value>& shortest_list(ByLabel<Value>& lists, const LabelSelector& selector) {
  const auto labels = required_labels(selector);
  // Searching from the back prefers a real label to none.
  return lists[*std::min_element(labels.rbegin(), labels.rend() - (labels.size() > 1 ? 1 : 0),
                                 [&](const auto& a, const auto& b) { return lists[a].size() < lists[b].size(); })];
}

struct Visit {
  const Pod* pod = nullptr;
  NodeIndex node{};
  int sign = 1;  ///< Negative when it leaves.
};

/// Pods by the value of a topology key, brought up to date each time it is consulted.
struct Counts {
  const std::vector<Visit>* candidates = nullptr;
  std::size_t seen = 0;
  std::map<std::string, std::int64_t> by_value;

  std::int64_t at(const std::string* value) const {
    const auto found = value == nullptr ? by_value.end() : by_value.find(*value);
    return found == by_value.end() ? 0 : found->second;
  }
  void add(const std::string& value, int pods) {
    if ((by_value[value] += pods) == 0) by_value.erase(value);
  }
};

class IndexedCheck final : public PlacementCheck {
 public:
  explicit IndexedCheck(const State& state) : state_(state) {}

  std::optional<std::string> broken_rule(PodIndex pod, NodeIndex node) override {
    const QueueEntry& entry = state_.backlog.entry_of(pod);
    const Mounts* mounts = state_.claims.mounts_of(pod);
    if (entry.held_back != nullptr) return entry.held_back->text;
    if (const auto rejection = find_rejection(state_, entry, pod)) return rejection->text;
    if (!entry.pinned_to.empty() && entry.pinned_to[pod - entry.first] != node) return describe({Refusal::kNotNamed});
    if (const auto limit = state_.policy_counts.exceeded_limit(*entry.pod)) return limit->text;
    if (const auto objection = state_.policy_counts.objection(*entry.pod, *state_.nodes[node].node))
      return describe(*objection);
    if (auto broken = check(entry, state_.nodes[node])) return broken;
    if (entry.has_gpus) {
      if (const auto refusal = gpu_refusal(*entry.pod->spec, state_.nodes[node], state_.cluster.gpu_policy))
        return describe({*refusal});
    }
    if (const PodDevices* devices = state_.devices.claims.of(entry)) {
      const DeviceVerdict verdict = state_.devices.judge(*devices, pod, *state_.nodes[node].node);
      if (verdict.refusal) return verdict.error.empty() ? describe({*verdict.refusal}) : verdict.error;
    }
    return mounts != nullptr ? check_volumes(*mounts, *entry.profile, state_.nodes[node]) : std::nullopt;
  }

  void note(const PodOnNode& on_node, int sign) override {
    const Pod& pod = *on_node.pod;
    visits_[kAnyLabel].push_back({&pod, on_node.node, sign});
    for (const Labels::Label& label : pod.labels) visits_[label].push_back({&pod, on_node.node, sign});
    for (const PodAffinityTerm& term : pod.spec->affinity) {
      const std::string* value = state_.nodes[on_node.node].label(term.topology_key);
      if (term.kind != Kind::kRequiredAnti || !term.selector || value == nullptr) continue;
      const auto [known, is_new] = repellents_.try_emplace({pod.ns, term}, Repellent{&pod, &term});
      if (is_new) shortest_list(repellents_by_label_, *term.selector).push_back(&known->second);
      known->second.carriers.add(*value, sign);
    }
    if (on_node.mounts == nullptr) return;
    for (const ClaimState* claim : exclusive_claims(*on_node.mounts)) exclusive_users_[claim] += sign;
  }

 private:
  struct Repellent {
    const Pod* owner = nullptr;
    const PodAffinityTerm* term = nullptr;
    Counts carriers;
  };

  std::optional<std::string> check_volumes(const Mounts& mounts, const Profile& profile, const NodeState& node) {
    VolumeFilters::InUse in_use{node.mounts()};
    for (const ClaimState* claim : exclusive_claims(mounts)) in_use.exclusive_claims += exclusive_users_[claim];
    for (const Plugin plugin : profile.plugins(Stage::kFilter)) {
      const Refusals refusals = state_.volume_filters.refusals(plugin, mounts, *node.node, in_use);
      if (!refusals.empty()) return describe({refusals.front()});
    }
    return std::nullopt;
  }

  std::optional<std::string> check(const QueueEntry& entry, const NodeState& node) {
    const PodSpec& spec = *entry.pod->spec;
    const Profile& profile = *entry.profile;
    const auto runs = [&](Plugin plugin) { return profile.runs(plugin, Stage::kFilter); };
    const auto say = [](Refusal refusal) { return describe({refusal}); };

    if (const auto named = spec.node_affinity.named_nodes(); named &&
                                                             profile.runs(Plugin::kNodeAffinity, Stage::kPreFilter) &&
                                                             std::ranges::count(*named, node.node->name) == 0) {
      return say(Refusal::kNotNamed);
    }
    if (runs(Plugin::kNodeUnschedulable) && node.node->unschedulable && !tolerates_cordon(spec.tolerations)) {
      return say(Refusal::kUnschedulable);
    }
    if (runs(Plugin::kTaintToleration) && !tolerates_hard_taints(spec.tolerations, node.node->taints)) {
      return say(Refusal::kTaint);
    }
    if (runs(Plugin::kNodeAffinity) && !profile.added_affinity.allows(*node.node)) return say(Refusal::kAddedAffinity);
    if (runs(Plugin::kNodeAffinity) && !spec.node_affinity.allows(*node.node)) return say(Refusal::kNodeAffinity);
    if (runs(Plugin::kNodePorts) && node.has_clashing_port(spec)) return say(Refusal::kPorts);
    if (auto resource = overdrawn(entry, node); resource && runs(Plugin::kNodeResourcesFit)) {
      return describe(shortage_of(*resource));
    }
    if (runs(Plugin::kPodTopologySpread) && is_skewed(entry, node)) return say(Refusal::kSpreadSkew);
    if (!runs(Plugin::kInterPodAffinity)) return std::nullopt;
    if (lacks_partner(*entry.pod, node)) return say(Refusal::kPodAffinity);
    if (meets_enemy(*entry.pod, node)) return say(Refusal::kPodAntiAffinity);
    if (is_repelled(*entry.pod, node)) return say(Refusal::kExistingAntiAffinity);
    return std::nullopt;
  }

  std::optional<std::string_view> overdrawn(const QueueEntry& entry, const NodeState& node) const {
    std::optional<std::string_view> found;
    if (std::ssize(node.bound_pods) >= node.node->allocatable.pods) found = kPods;
    entry.pod->spec->requests.ask.for_each([&](std::string_view resource, std::int64_t amount) {
      const bool exceeds = __int128{node.used.amount(resource)} + amount > node.node->allocatable.amount(resource);
      if (exceeds && !entry.profile->ignores(resource) &&
          !is_left_to_devices(resource, *node.node, state_.cluster.catalog))
        found = resource;
    });
    return found;
  }

  template <class IsCounted>
  const Counts& update(Counts& counts, const LabelSelector& selector, const std::string& key, IsCounted is_counted) {
    if (counts.candidates == nullptr) counts.candidates = &shortest_list(visits_, selector);
    for (; counts.seen < counts.candidates->size(); ++counts.seen) {
      const auto& [pod, node, sign] = (*counts.candidates)[counts.seen];
      const std::string* value = state_.nodes[node].label(key);
      if (value != nullptr && is_counted(*pod, state_.nodes[node])) counts.add(*value, sign);
    }
    return counts;
  }

  bool is_skewed(const QueueEntry& entry, const NodeState& node) {
    const Attempt attempt{state_, entry, *entry.pod};
    if (!attempt.has_spread_keys(true, node)) return true;
    for (const SpreadConstraint& constraint : entry.spread()) {
      const LabelSelector* selector = entry.selector_of(constraint);
      if (!constraint.hard || selector == nullptr || selector->empty()) continue;
      const auto is_eligible = [&](const NodeState& each) {
        return attempt.has_spread_keys(true, each) && attempt.includes(constraint, each);
      };
      const auto is_peer = [&](const Pod& pod, const NodeState& its_node) {
        return pod.ns == entry.pod->ns && !pod.terminating && selector->matches(pod.labels) && is_eligible(its_node);
      };
      const std::int64_t self = selector->matches(entry.pod->labels) ? 1 : 0;
      if (!entry.pinned_to.empty() && constraint.honors_node_affinity) {
        // Its own node is the only domain, and so the emptiest.
        const auto peers =
            std::ranges::count_if(node.bound_pods, [&](const PodOnNode* each) { return is_peer(*each->pod, node); });
        if (constraint.min_domains > 1 && peers + self > constraint.max_skew) return true;
        continue;
      }

      const Scope scope = scope_of(entry, constraint);
      const auto [domains, is_new] = domain_counts_.try_emplace(scope);
      if (is_new) domains->second = count_values(constraint.topology_key, is_eligible);
      const Counts& counts = update(spread_counts_[{&domains->second, entry.pod->ns, *selector}], *selector,
                                    constraint.topology_key, is_peer);
      std::int64_t floor = 0;
      if (domains->second >= constraint.min_domains && std::ssize(counts.by_value) == domains->second) {
        floor = std::ranges::min_element(counts.by_value, {}, [](const auto& each) { return each.second; })->second;
      }
      if (counts.at(node.label(constraint.topology_key)) + self - floor > constraint.max_skew) return true;
    }
    return false;
  }

  /// What decides a hard constraint's domains: its key, the other hard keys, and the node rules that it honours.
  using Scope = std::tuple<std::vector<std::string>, NodeAffinity, std::optional<std::vector<Toleration>>>;

  static Scope scope_of(const QueueEntry& entry, const SpreadConstraint& constraint) {
    Scope scope;
    auto& [keys, affinity, tolerations] = scope;
    keys.push_back(constraint.topology_key);
    for (const SpreadConstraint& each : entry.spread()) {
      if (each.hard) keys.push_back(each.topology_key);
    }
    if (constraint.honors_node_affinity) affinity = entry.pod->spec->node_affinity;
    if (constraint.honors_taints) tolerations = entry.pod->spec->tolerations;
    return scope;
  }

  template <class IsEligible>
  std::int64_t count_values(const std::string& key, IsEligible is_eligible) const {
    std::set<std::string_view> values;
    for (const NodeState& node : state_.nodes) {
      if (is_eligible(node)) values.insert(*node.label(key));
    }
    return std::ssize(values);
  }

  bool is_selected_by_all(const std::vector<PodAffinityTerm>& terms, const Pod& owner, const Pod& pod) const {
    return std::ranges::all_of(terms, [&](const auto& term) { return state_.selects(term, owner, true, pod); });
  }

  /// The pods that all of `terms` select, by their value of `key`.
  const Counts& selected_by_all(const std::vector<PodAffinityTerm>& terms, const Pod& owner, const std::string& key) {
    return update(affinity_counts_[{owner.ns, key, terms}], terms.front().selector.value_or(LabelSelector{}), key,
                  [&](const Pod& pod, const NodeState&) { return is_selected_by_all(terms, owner, pod); });
  }

  bool lacks_partner(const Pod& pod, const NodeState& node) {
    std::vector<PodAffinityTerm> required = pod.spec->affinity;
    std::erase_if(required, [](const PodAffinityTerm& term) { return term.kind != Kind::kRequired; });
    bool has_all = true;
    bool any_exists = false;
    for (const PodAffinityTerm& term : required) {
      if (node.label(term.topology_key) == nullptr) return true;
      const Counts& partners = selected_by_all(required, pod, term.topology_key);
      has_all &= partners.at(node.label(term.topology_key)) > 0;
      any_exists |= !partners.by_value.empty();
    }
    return !has_all && (any_exists || !is_selected_by_all(required, pod, pod));
  }

  bool meets_enemy(const Pod& pod, const NodeState& node) {
    return std::ranges::any_of(pod.spec->affinity, [&](const PodAffinityTerm& term) {
      return term.kind == Kind::kRequiredAnti &&
             selected_by_all({term}, pod, term.topology_key).at(node.label(term.topology_key)) > 0;
    });
  }

  bool is_repelled(const Pod& pod, const NodeState& node) const {
    const auto repels = [&](const Repellent* each) {
      return each->carriers.at(node.label(each->term->topology_key)) > 0 &&
             state_.selects(*each->term, *each->owner, false, pod);
    };
    const auto any_repels = [&](const Labels::Label& label) {
      const auto filed = repellents_by_label_.find(label);
      return filed != repellents_by_label_.end() && std::ranges::any_of(filed->second, repels);
    };
    return any_repels(kAnyLabel) || std::ranges::any_of(pod.labels, any_repels);
  }

  const State& state_;
  ByLabel<Visit> visits_;
  std::map<const ClaimState*, int> exclusive_users_;
  std::map<std::pair<std::string, PodAffinityTerm>, Repellent> repellents_;
  ByLabel<const Repellent*> repellents_by_label_;
  std::map<Scope, std::int64_t> domain_counts_;
  std::map<std::tuple<const std::int64_t*, std::string, LabelSelector>, Counts> spread_counts_;
  std::map<std::tuple<std::string, std::string, std::vector<PodAffinityTerm>>, Counts> affinity_counts_;
};

}  // namespace

std::unique_ptr<PlacementCheck> PlacementCheck::of(const State& state) {
  auto check = std::make_unique<IndexedCheck>(state);
  for (const PodOnNode& on_node : state.all_pods) check->note(on_node, 1);
  return check;
}

}  // namespace stowage::reference
