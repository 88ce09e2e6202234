#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "host/classify/pod_class.h"

namespace stowage::host {

/// The queue's pods as classes, the rules that they were compiled by, and the bound pods counted for those.
class Classes {
 public:
  /// The arguments must outlive it. It replaces the rules in the nodes' columns, and may ask for new resource columns.
  Classes(PackedNodes& nodes, const Backlog& backlog, BoundPods& bound_pods, kernels::PhaseClock& clock);
  Classes(const Classes&) = delete;
  Classes& operator=(const Classes&) = delete;

  std::size_t size() const { return classes_.size(); }
  const PodClass& operator[](ClassId id) const { return classes_[id]; }
  /// That of the entry at this position of the queue.
  const PodClass& of_entry(std::size_t entry) const { return classes_[class_of_entry_[entry]]; }
  Rules& rules() { return rules_; }

  /// For any pod, such as one that is to be evicted.
  PodLoad load_of(const Pod& pod);

  /// Lets the classes serve later runs too. `backlog` is the one that they were made for, and nothing has been placed.
  void keep(std::shared_ptr<const Backlog> backlog);
  /// Takes back all that a run has done to kept classes.
  void rewind();

  // Each of these is for kept classes between runs. If it returns false, they are of no further use.

  /// Finds the class of each of the backlog's pods.
  [[nodiscard]] bool serve(const Backlog& backlog);
  /// Counts a bound pod in or, with a negative sign, out.
  [[nodiscard]] bool count(const Pod& pod, NodeId node, int sign);
  void note_node_changes() { have_nodes_changed_ = true; }

 private:
  friend class Classifier;
  friend class VariantClassifier;

  /// All that a queue entry's class depends on.
  using Identity = std::tuple<ByValue<PodSpec>, std::string_view, ByValue<Labels>, ByValue<LabelSelector>, bool>;
  static Identity identity_of(const QueueEntry& entry);

  PackedNodes& nodes_;
  PodSets sets_;
  CountTables tables_;
  Rules rules_;
  std::deque<Pipeline> pipelines_;
  std::deque<kernels::Demand> demands_;
  std::deque<PodClass> classes_;
  std::vector<ClassId> class_of_entry_;

  std::shared_ptr<const Backlog> kept_backlog_;
  absl::flat_hash_map<Identity, ClassId> by_identity_;
  std::size_t kept_classes_ = 0;
  std::size_t kept_sets_ = 0;
  std::size_t gaps_opened_ = 0;
  std::size_t changes_counted_ = 0;
  bool have_nodes_changed_ = false;
};

/// Fills in new classes.
void classify(Classes& classes, const Backlog& backlog, BoundPods& bound_pods);

}  // namespace stowage::host
