// Calls each rule of a list. rule.h says what each function means.
#pragma once

#include <algorithm>
#include <utility>

#include "host/rules/rule.h"

namespace stowage::host {

namespace detail {

template <class R, class Part>
struct Slot {
  [[no_unique_address]] Part part;
};

/// Rule `R`'s part of something that has a slot for each rule.
template <class R, class Part>
Part& part_of(Slot<R, Part>& slot) {
  return slot.part;
}
template <class R, class Part>
const Part& part_of(const Slot<R, Part>& slot) {
  return slot.part;
}

template <class R>
struct Held {
  explicit Held(const RuleContext& context) : rule(context) {}
  R rule;
};

template <class R>
constexpr bool has_filter(Plugin filter) {
  return std::ranges::find(R::kFilters, filter) != R::kFilters.end();
}

template <auto>
struct Member {};

template <auto Own, auto Default>
constexpr bool kHides = !std::is_same_v<Member<Own>, Member<Default>>;

/// Some members work only together. A rule that lacked one of them would compile, and give wrong answers.
template <class R>
constexpr bool is_whole() {
  constexpr bool refuses = kHides<&R::Compiled::refusal, &Rule::Compiled::refusal>;
  constexpr bool has_traits = kHides<&R::add_traits, &Rule::add_traits>;
  static_assert(refuses == kHides<&R::Compiled::filters_by_counts, &Rule::Compiled::filters_by_counts>);
  static_assert(!refuses || !R::kFilters.empty());
  constexpr bool wants_traits = kHides<&R::add_wanted_traits, &Rule::add_wanted_traits>;
  static_assert(has_traits || !wants_traits);
  static_assert(wants_traits || !kHides<&R::add_memberships, &Rule::add_memberships>);
  return true;
}

}  // namespace detail

using detail::part_of;

template <class... Rs>
class RuleSet : detail::Held<Rs>... {
  static_assert((detail::is_whole<Rs>() && ...));

 public:
  struct Class : ClassCore, detail::Slot<Rs, typename Rs::Compiled>... {
    /// Whether some count refuses nodes in this state.
    bool refuses(NodeId node, const TopologyState& state) const {
      return is_filtered_by_counts && (part_of<Rs>(*this).refusal(node, state) || ...);
    }

    /// What the first filter to do so says.
    std::optional<Refusal> refusal(NodeId node, const TopologyState& state) const {
      std::optional<Refusal> found;
      for (const Plugin filter : pipeline->filters) {
        if (((detail::has_filter<Rs>(filter) && (found = part_of<Rs>(*this).refusal(node, state))) || ...)) break;
      }
      return found;
    }

    std::int32_t excess(const TopologyCount& count, NodeId node) const {
      return (part_of<Rs>(*this).excess(count, node) + ...);
    }
    void prepare_for_threads() const { (part_of<Rs>(*this).prepare_for_threads(), ...); }

    /// Sets each group's total to kube-scheduler's for its best node. The groups must stand for all feasible nodes.
    void add_up_scores(std::span<ScoredGroup> groups, CountDomains count_domains) const {
      for (ScoredGroup& group : groups) group.total = kernels::merit_of(group.key) - 1;
      (part_of<Rs>(*this).add_scores(groups, *pipeline, count_domains), ...);
    }
  };

  struct Needs : detail::Slot<Rs, typename Rs::Needs>... {
    bool any() const { return (part_of<Rs>(*this).any() || ...); }
    bool refuses_every_node() const { return (part_of<Rs>(*this).refuses_every_node() || ...); }
    bool may_clash_with_nominees() const { return (part_of<Rs>(*this).may_clash_with_nominees() || ...); }
    bool admits(const NodeTable& nodes, NodeId node) const { return (part_of<Rs>(*this).admits(nodes, node) && ...); }
    void narrow(NodeTable& nodes, std::span<const NodeId>& candidates) const {
      (part_of<Rs>(*this).narrow(nodes, candidates), ...);
    }
    bool closes_nodes() const { return (part_of<Rs>(*this).closes_nodes() || ...); }

    KeyColumns keys() const {
      KeyColumns all;
      (part_of<Rs>(*this).add_keys(all), ...);
      return all;
    }
  };

  static auto signature_of(const Needs& needs) { return std::tuple_cat(part_of<Rs>(needs).signature()...); }
  /// Pods of a class that agree in this are answered alike, but on the nodes that a `Watch` finds.
  static auto likeness_of(const Needs& needs) {
    return std::tuple_cat(part_of<Rs>(needs).confinement()..., signature_of(needs));
  }
  auto message_key(const Needs& needs) const {
    return std::tuple_cat(likeness_of(needs), rule<Rs>().message_key(part_of<Rs>(needs))...);
  }

  struct Watch : detail::Slot<Rs, typename Rs::Watch>... {
    bool collect(const RuleSet& rules, const Needs& needs, std::vector<NodeId>& nodes) {
      bool suffices = true;
      ((suffices &= part_of<Rs>(*this).collect(rules.rule<Rs>(), part_of<Rs>(needs), nodes)), ...);
      return suffices;
    }
  };

  /// One pending pod on one node, for all rules.
  struct Attempts {
    const RuleSet* rules = nullptr;
    const Class* pod_class = nullptr;
    const Needs* needs = nullptr;
    const QueueEntry* entry = nullptr;
    NodeId node{};
    TopologyState around;

    template <class R>
    Attempt<R> of() const {
      return {rules->rule<R>(), part_of<R>(*pod_class), part_of<R>(*needs), *pod_class, *entry, node, around};
    }
  };

  struct Trial : detail::Slot<Rs, typename Rs::Trial>... {
    void start(const Attempts& at) { (part_of<Rs>(*this).start(at.template of<Rs>()), ...); }
    void begin_moves(const Attempts& at, std::span<const PodOnNode> pods) {
      (part_of<Rs>(*this).begin_moves(at.template of<Rs>(), pods), ...);
    }
    void move(const Attempts& at, const PodOnNode& pod, int sign) {
      (part_of<Rs>(*this).move(at.template of<Rs>(), pod, sign), ...);
    }

    bool passes(const Attempts& at) const { return (part_of<Rs>(*this).passes(at.template of<Rs>()) && ...); }

    /// That of the first filter to object.
    NodeVerdict verdict(const Attempts& at) const {
      const std::array passes = {part_of<Rs>(*this).passes(at.template of<Rs>())...};
      NodeVerdict found;
      for (const Plugin filter : at.pod_class->pipeline->filters) {
        auto passed = passes.begin();
        if (((!*passed++ && detail::has_filter<Rs>(filter) &&
              !(found = part_of<Rs>(*this).judge(at.template of<Rs>(), filter)).is_feasible()) ||
             ...)) {
          break;
        }
      }
      return found;
    }
  };

  explicit RuleSet(const RuleContext& context) : detail::Held<Rs>(context)... {}

  static Pipeline pipeline_of(const Profile& profile) {
    Pipeline pipeline{.broken_filter = profile.first_broken(Stage::kFilter)};
    for (std::size_t i = 0; i < kPluginCount; ++i) pipeline.weights[i] = profile.weight(static_cast<Plugin>(i));
    Tier reached = Tier::kStatic;
    for (const Plugin filter : profile.plugins(Stage::kFilter)) {
      if (filter == pipeline.broken_filter) break;
      std::optional<Tier> tier;
      ((tier = detail::has_filter<Rs>(filter) ? Rs::kTier : tier), ...);
      if (tier) pipeline.filters.push_back(filter);
      if (tier && tier != Tier::kOnlyForSomePods)
        pipeline.filters_in_usual_order &= std::exchange(reached, *tier) <= *tier;
    }
    return pipeline;
  }

  void compile_demand(const QueueEntry& entry, DemandDraft& draft) { (rule<Rs>().compile_demand(entry, draft), ...); }
  void compile(const QueueEntry& entry, Class& shape) { (rule<Rs>().compile(entry, shape, part_of<Rs>(shape)), ...); }
  void complete(const QueueEntry& entry, const Memberships& selected_by, Class& pod_class) {
    (rule<Rs>().complete(entry, selected_by, pod_class, part_of<Rs>(pod_class)), ...);
    pod_class.is_filtered_by_counts = (part_of<Rs>(pod_class).filters_by_counts() || ...);
  }
  void declare_sets(const Pod& pod, Memberships& sets) { (rule<Rs>().declare_sets(pod, sets), ...); }
  void add_memberships(const Pod& pod, Memberships& sets) const { (rule<Rs>().add_memberships(pod, sets), ...); }
  static void add_traits(const Pod& pod, Traits& traits) { (Rs::add_traits(pod, traits), ...); }
  void add_wanted_traits(Traits& traits) const { (rule<Rs>().add_wanted_traits(traits), ...); }
  bool outlasts_arrival(const Pod& pod) const { return (rule<Rs>().outlasts_arrival(pod) && ...); }
  bool outlasts_node_changes() const { return (rule<Rs>().outlasts_node_changes() && ...); }

  static bool vary_by_pod(const QueueEntry& entry) { return (Rs::varies_by_pod(entry) || ...); }
  void begin_run(const Backlog& backlog) { (rule<Rs>().begin_run(backlog), ...); }
  /// They are out of date after the next step.
  Needs needs_of(const QueueEntry& entry, PodIndex pod) {
    Needs needs;
    (rule<Rs>().find_needs(entry, pod, part_of<Rs>(needs)), ...);
    return needs;
  }
  bool close(const Needs& needs, const Pipeline& pipeline, NodeId node) const {
    return (rule<Rs>().closes(part_of<Rs>(needs), pipeline, node) || ...);
  }
  std::optional<std::string> rejection(const QueueEntry& entry, PodIndex pod) const {
    std::optional<std::string> why;
    for (const Plugin plugin : entry.profile->plugins(Stage::kPreFilter)) {
      if (((detail::has_filter<Rs>(plugin) && (why = rule<Rs>().rejection(plugin, entry, pod))) || ...)) break;
    }
    return why;
  }

  void count(const PodStep& step, int sign) { (rule<Rs>().count(step, sign), ...); }
  void before_bind(const PodStep& step, Journal& journal) { (rule<Rs>().before_bind(step, journal), ...); }
  void before_eviction(const PodStep& step, Journal& journal) { (rule<Rs>().before_eviction(step, journal), ...); }
  void after_withdrawal(const PodStep& step, Journal& journal) { (rule<Rs>().after_withdrawal(step, journal), ...); }
  std::map<PodIndex, Prerequisites> prerequisites(const Plan& plan) const {
    std::map<PodIndex, Prerequisites> by_pod;
    (rule<Rs>().add_prerequisites(plan, by_pod), ...);
    return by_pod;
  }

  /// By the rules that no placement can lift. The class's counts must have been caught up.
  std::int64_t copies_on(NodeId node, const Node& values, const QueueEntry& entry, const ClassCore& core) const {
    std::int64_t copies = kUnlimitedCopies;
    // Most nodes are ruled out by being full, so the static rules come last.
    for (const bool is_static : {false, true}) {
      if ((((Rs::kTier == Tier::kStatic) == is_static &&
            (copies = std::min(copies, rule<Rs>().copies_on(node, core))) == 0) ||
           ...))
        return 0;
    }
    return core.counts.refuse_for_good(node) ? 0 : exclude_copies(entry, values) ? 1 : copies;
  }
  static bool exclude_copies(const QueueEntry& entry, const Node& node) {
    return (Rs::excludes_copies(entry, node) || ...);
  }
  bool suit_class(NodeId node, const ClassCore& core) const { return (rule<Rs>().suits_class(node, core) && ...); }
  bool suit_pod(NodeId node, const QueueEntry& entry, PodIndex pod) const {
    return (rule<Rs>().suits_pod(node, entry, pod) && ...);
  }
  static std::vector<Holding> holdings_of(const PodSpec& spec) {
    std::vector<Holding> holdings;
    (Rs::add_holdings(spec, holdings), ...);
    return holdings;
  }

  void add_to(RefusalCensus& census, const Class& pod_class) const {
    (rule<Rs>().add_to(census, pod_class, part_of<Rs>(pod_class)), ...);
  }
  static void add_caveats(const QueueEntry& entry, const Backlog& backlog, const Plan& plan, Warnings& warnings) {
    (Rs::add_caveats(entry, backlog, plan, warnings), ...);
  }

  template <class R>
  R& rule() {
    return static_cast<detail::Held<R>&>(*this).rule;
  }
  template <class R>
  const R& rule() const {
    return static_cast<const detail::Held<R>&>(*this).rule;
  }
};

}  // namespace stowage::host
