// NodeResourcesFit and NodeResourcesBalancedAllocation. Their formulas are in kernels/rules/.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "host/rules/rule.h"

namespace stowage::host {

class NodeResources : public Rule {
 public:
  static constexpr std::array kFilters = {Plugin::kNodeResourcesFit};
  static constexpr Tier kTier = Tier::kResources;

  class Trial {
   public:
    void start(const Attempt<NodeResources>& attempt) {
      needs_ = attempt.core.needs_in(attempt.rule.columns_);
      has_moves_ = false;
    }
    void begin_moves(const Attempt<NodeResources>& attempt, std::span<const PodOnNode> pods);
    void move(const Attempt<NodeResources>&, const PodOnNode& pod, int sign) {
      for (std::size_t i = 0; i < needs_.size(); ++i)
        free_[i] -= __int128{sign} * pod.load->footprint[needs_[i].column];
    }
    bool passes(const Attempt<NodeResources>& attempt) const {
      bool fits = true;
      for (std::size_t i = 0; i < needs_.size(); ++i) fits &= !is_short(attempt, i);
      return fits;
    }
    NodeVerdict judge(const Attempt<NodeResources>& attempt, Plugin filter) const;

   private:
    bool is_short(const Attempt<NodeResources>& attempt, std::size_t need) const {
      return has_moves_ ? needs_[need].amount > free_[need]
                        : kernels::is_short(needs_[need], attempt.rule.columns_.resources.block(), attempt.node);
    }

    std::span<const kernels::Row> needs_;
    bool has_moves_ = false;
    absl::InlinedVector<__int128, 4> free_;  ///< By need.
  };

  explicit NodeResources(const RuleContext& context);

  void compile_demand(const QueueEntry& entry, DemandDraft& draft);
  bool outlasts_arrival(const Pod& pod) const { return stand_ins_matter_ || !pod.spec->requests.use_stand_ins(); }

  void count(const PodStep& step, int sign) {
    sign > 0 ? table_.debit(step.pod.load->footprint, step.node) : give_back(step);
  }

  std::int64_t copies_on(NodeId node, const ClassCore& core) const {
    const kernels::ResourceBlock resources = columns_.resources.block();
    std::int64_t copies = kUnlimitedCopies;
    for (const kernels::Row& need : core.needs_in(columns_)) {
      if (kernels::is_short(need, resources, node)) return 0;
      const std::int64_t free = resources.free[resources.at(need, node)];
      // Division is slow, and seldom needed.
      if (need.amount > 0 && free < __int128{copies} * need.amount)
        copies = need.amount == 1 ? free : free / need.amount;
    }
    return copies;
  }
  static void add_holdings(const PodSpec& spec, std::vector<Holding>& holdings);

  void add_to(RefusalCensus& census, const ClassCore& core, const Compiled& compiled) const;

 private:
  void add_score_row(Rows& rows, std::string_view resource, int weight, const Resources& ask, bool with_stand_ins);
  std::uint32_t curve_of(const Profile& profile);
  void give_back(const PodStep& step);

  ResourceTable& table_;
  kernels::Columns& columns_;
  const Catalog& catalog_;
  bool stand_ins_matter_ = false;
  absl::flat_hash_map<const Profile*, std::uint32_t> curves_;
};

}  // namespace stowage::host
