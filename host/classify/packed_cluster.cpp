#include "host/classify/packed_cluster.h"

namespace stowage::host {

/// Makes the ranges. Pods whose own needs, gangs or policy call for other cells or closed nodes get variants of their
/// class. These only make the merge fast: it finds each pod's needs when its turn comes, since a placement can change
/// them.
class VariantClassifier {
 public:
  explicit VariantClassifier(PackedCluster& packed)
      : packed_(packed), classes_(packed.classes_.classes_), is_taken_(classes_.size()) {
    for (const QueueEntry& entry : packed.backlog_.queue()) {
      if (entry.holds_nomination()) highest_nominee_ = std::max<std::int64_t>(highest_nominee_, entry.priority);
    }
    for (const ForeignNominee& nominee : packed.backlog_.foreign_nominees())
      highest_nominee_ = std::max<std::int64_t>(highest_nominee_, nominee.priority);
  }

  void run() {
    const std::vector<QueueEntry>& queue = packed_.backlog_.queue();
    const std::vector<ClassId>& class_of_entry = packed_.classes_.class_of_entry_;
    packed_.ranges_.reserve(queue.size());
    for (std::size_t i = 0; i < queue.size(); ++i) {
      if (queue[i].held_back == nullptr && keeps_class(queue[i], class_of_entry[i]))
        is_taken_[class_of_entry[i]] = true;
    }
    for (std::size_t i = 0; i < queue.size(); ++i) {
      if (queue[i].held_back == nullptr) add_ranges(queue[i], class_of_entry[i]);
    }
    for (const auto& [id, variant] : variants_) apply(variant, classes_[id]);
  }

 private:
  struct Variant {
    ClassId base{};
    KeyColumns keys;
    bool listed = false;
    bool binds_may_open_nodes = false;
    NeedsSignature signature;
    std::uint32_t node_limits = 0;

    bool operator==(const Variant&) const = default;
    template <class H>
    friend H AbslHashValue(H hash, const Variant& variant) {
      return H::combine(std::move(hash), variant.base, variant.keys, variant.signature, variant.node_limits);
    }
  };

  static bool is_held(const QueueEntry& entry) {
    return entry.gang != nullptr && !entry.gang->level_of(*entry.pod).labels.empty();
  }

  /// The key of the narrowest domains that its pods may be held to.
  const LabelColumn& confining_key(const QueueEntry& entry) const {
    const PodSetTopology* pod_set = entry.gang->pod_set_of(*entry.pod);
    return pod_set != nullptr ? packed_.nodes_.column(pod_set->at(pod_set->levels.size()))
                              : packed_.nodes_.column(entry.gang->topology_key);
  }

  std::uint32_t node_limits_of(const QueueEntry& entry) const {
    const Account* account = packed_.account_of(entry);
    return account != nullptr ? account->node_limits : 0;
  }

  bool keeps_class(const QueueEntry& entry, ClassId base) const {
    const bool is_plain = !Rules::vary_by_pod(entry) && !is_held(entry) && entry.priority > highest_nominee_;
    return node_limits_of(entry) == 0 && (is_plain || !classes_[base].needs_scan());
  }

  Variant variant_for(const QueueEntry& entry, ClassId base, const Rules::Needs& needs) const {
    const std::uint32_t limits = node_limits_of(entry);
    const Variant listed{.base = base, .listed = true, .node_limits = limits};
    if (!classes_[base].needs_scan() || part_of<GpuSharing>(needs).is_scored ||
        (limits != 0 && packed_.policy_->rotation_of(*packed_.account_of(entry)) != nullptr))
      return listed;
    Variant variant{.base = base,
                    .keys = needs.keys(),
                    .binds_may_open_nodes = needs.closes_nodes() || entry.priority <= highest_nominee_,
                    .signature = Rules::signature_of(needs),
                    .node_limits = limits};
    if (is_held(entry)) variant.keys.push_back(&confining_key(entry));
    return std::ranges::all_of(variant.keys, &LabelColumn::is_coarse) ? variant : listed;
  }

  void add_ranges(const QueueEntry& entry, ClassId base) {
    std::vector<PodRange>& ranges = packed_.ranges_;
    if (!Rules::vary_by_pod(entry))
      return ranges.push_back({&entry, class_for(entry, base, {}), entry.first, entry.count});
    for (PodIndex pod = entry.first; pod < entry.end(); ++pod) {
      const PodRange range{&entry, class_for(entry, base, packed_.rules().needs_of(entry, pod)), pod, 1,
                           packed_.rules().rejection(entry, pod).has_value()};
      if (pod > entry.first && ranges.back().class_id == range.class_id &&
          ranges.back().is_rejected == range.is_rejected) {
        ++ranges.back().count;
      } else {
        ranges.push_back(range);
      }
    }
  }

  ClassId class_for(const QueueEntry& entry, ClassId base, const Rules::Needs& needs) {
    if (keeps_class(entry, base)) return base;
    Variant variant = variant_for(entry, base, needs);
    const auto [known, is_new] = ids_.try_emplace(variant, base);
    if (!is_new) return known->second;
    if (is_taken_[base]) {
      known->second = static_cast<ClassId>(classes_.size());
      classes_.push_back(classes_[base]);
    }
    is_taken_[base] = true;
    variants_.emplace_back(known->second, std::move(variant));
    return known->second;
  }

  void apply(const Variant& variant, PodClass& pod_class) {
    pod_class.listed = variant.listed;
    pod_class.confining_keys = variant.keys;
    pod_class.binds_may_open_nodes = variant.binds_may_open_nodes;
    pod_class.has_node_limits = variant.node_limits != 0;
    if (variant.listed || (!variant.binds_may_open_nodes && variant.node_limits == 0)) return;
    ClosedNodes*& closed = closed_nodes_[{variant.signature, variant.node_limits}];
    if (closed == nullptr) closed = &packed_.closed_nodes_.emplace_back(ClosedNodes{&packed_.classes_.sets_.make()});
    pod_class.closed_nodes = closed;
    pod_class.counts.add({&packed_.classes_.tables_.of(*closed->set, packed_.nodes_.names()),
                          TopologyCount::Effect::kClose, TopologyState::kClosed});
  }

  PackedCluster& packed_;
  std::deque<PodClass>& classes_;
  std::int64_t highest_nominee_ = INT64_MIN;
  std::vector<bool> is_taken_;  ///< By class. The first variant takes its base's place, and others get copies.
  absl::flat_hash_map<Variant, ClassId> ids_;
  std::vector<std::pair<ClassId, Variant>> variants_;
  absl::flat_hash_map<std::pair<NeedsSignature, std::uint32_t>, ClosedNodes*> closed_nodes_;
};

PackedCluster::PackedCluster(PackedNodes& nodes, Classes& classes, const Backlog& backlog, BoundPods& bound_pods,
                             kernels::PhaseClock& clock)
    : backlog_(backlog),
      bound_pods_(bound_pods),
      columns_(nodes.columns()),
      nodes_(nodes.table()),
      resources_(nodes.resources()),
      classes_(classes) {
  const kernels::PhaseClock::Scope scope(clock, kernels::Phase::kClassing, "stowage::classify_variants");
  rules().begin_run(backlog);
  if (backlog.policy() != nullptr) {
    const auto class_of = [this](PodIndex pod) -> const ClassCore& { return pod_class(range_of(pod).class_id); };
    policy_ =
        std::make_unique<PolicyRun>(backlog, RunRules{rules(), nodes_, class_of}, bound_pods.list(nodes_.node_count()));
  }
  VariantClassifier(*this).run();
}

}  // namespace stowage::host
