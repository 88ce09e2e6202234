// Compiles NodeUnschedulable, TaintToleration and NodeAffinity for the kernels.
#pragma once

#include <deque>
#include <optional>
#include <tuple>

#include "host/hashing.h"
#include "host/node_table.h"
#include "kernels/columns.h"
#include "model/refusal.h"

namespace stowage::host {

/// The static rules of the many classes that have the same ones.
struct StaticSignature {
  kernels::StaticRules rules;
  std::uint32_t closing_faults = 0;  ///< Those for which the profile runs a filter.
  bool scores_taints = false;
  bool scores_affinity = false;
  /// Present if the scheduler looks only at named nodes. Unknown names are `kNoNode`.
  std::optional<std::vector<NodeId>> named_nodes;
  /// Present if a name or a label leaves at most one node to try, and `kNoNode` if none.
  std::optional<NodeId> only_node;
};

/// What one filter says to a node with these faults.
std::optional<Refusal> static_refusal(Plugin filter, std::uint32_t faults);

class StaticCompiler {
 public:
  StaticCompiler(NodeTable& nodes, kernels::Columns& columns);

  /// The result lives as long as the compiler, and the arguments must too.
  const StaticSignature& compile(const PodSpec& spec, const Profile& profile);

 private:
  struct TaintSet {
    const std::vector<Taint>* taints = nullptr;
    bool cordoned = false;
  };

  std::optional<NodeId> only_node_by_label(const NodeAffinity& affinity);
  std::uint32_t judge_taint_sets(const std::vector<Toleration>& tolerations);
  kernels::Range add_required(const std::vector<NodeSelectorTerm>& terms);
  void add_term(const NodeSelectorTerm& term, int weight);
  void add_test(const Requirement& requirement, const LabelColumn& column);
  std::uint32_t kernel_column(const LabelColumn& column);

  NodeTable& nodes_;
  kernels::Columns& columns_;
  std::vector<TaintSet> taint_sets_;
  std::deque<StaticSignature> storage_;
  absl::flat_hash_map<ByValue<std::vector<Toleration>>, std::uint32_t> verdicts_by_tolerations_;
  absl::flat_hash_map<std::vector<std::uint32_t>, std::uint32_t> verdicts_by_outcome_;
  absl::flat_hash_map<const LabelColumn*, std::uint32_t> kernel_columns_;
  absl::flat_hash_map<std::tuple<const Profile*, std::uint32_t, ByValue<NodeAffinity>>, const StaticSignature*> known_;
};

}  // namespace stowage::host
