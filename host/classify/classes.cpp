#include "host/classify/classes.h"

namespace stowage::host {

Classes::Classes(PackedNodes& nodes, const Backlog& backlog, BoundPods& bound_pods, kernels::PhaseClock& clock)
    : nodes_(nodes),
      sets_(backlog.cluster()),
      tables_(nodes.columns()),
      rules_({nodes, sets_, tables_, bound_pods, backlog.queue(), backlog.cluster().catalog}) {
  const kernels::PhaseClock::Scope scope(clock, kernels::Phase::kClassing, "stowage::classify");
  nodes.columns().clear_rules();
  classify(*this, backlog, bound_pods);
}

PodLoad Classes::load_of(const Pod& pod) {
  PodLoad load{nodes_.resources().footprint(pod.spec->requests)};
  rules_.declare_sets(pod, load.memberships);
  sets_.add_memberships(pod, load.memberships);
  rules_.add_memberships(pod, load.memberships);
  return load;
}

Classes::Identity Classes::identity_of(const QueueEntry& entry) {
  return {
      {entry.pod->spec.get()}, entry.pod->ns, {&entry.pod->labels}, {entry.default_selector}, entry.pinned_to.empty()};
}

void Classes::keep(std::shared_ptr<const Backlog> backlog) {
  kept_backlog_ = std::move(backlog);
  for (std::size_t i = 0; i < class_of_entry_.size(); ++i)
    by_identity_.emplace(identity_of(kept_backlog_->queue()[i]), class_of_entry_[i]);
  kept_classes_ = classes_.size();
  kept_sets_ = sets_.size();
  gaps_opened_ = nodes_.table().gaps_opened();
  sets_.keep_moves();
}

void Classes::rewind() {
  static const ClassVariant kPlain;
  classes_.resize(kept_classes_);
  for (PodClass& each : classes_) {
    static_cast<ClassVariant&>(each) = kPlain;
    each.counts.drop_closed_nodes();
  }
  sets_.rewind();
  tables_.reset();
}

bool Classes::serve(const Backlog& backlog) {
  constexpr std::size_t kSpareSets = 1024;
  if (sets_.size() > 2 * kept_sets_ + kSpareSets) return false;
  if (have_nodes_changed_ && (gaps_opened_ != nodes_.table().gaps_opened() || !rules_.outlasts_node_changes()))
    return false;
  class_of_entry_.clear();
  for (const QueueEntry& entry : backlog.queue()) {
    const auto known = by_identity_.find(identity_of(entry));
    if (known == by_identity_.end()) return false;
    class_of_entry_.push_back(known->second);
  }
  sets_.keep_moves();
  return true;
}

bool Classes::count(const Pod& pod, NodeId node, int sign) {
  // Each run reads every move again, so those that cancel out are worth clearing away in the end.
  constexpr std::size_t kMostChanges = 1 << 14;
  if (++changes_counted_ > kMostChanges || (sign > 0 && !rules_.outlasts_arrival(pod))) return false;
  for (PodSet* set : load_of(pod).memberships) set->add(node, sign);
  return true;
}

}  // namespace stowage::host
