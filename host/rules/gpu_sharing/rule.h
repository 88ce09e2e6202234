// Fractions of GPUs. kube-scheduler has no plugin for them, so they are checked right after a node's resources.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "host/rules/gpu_sharing/ledger.h"
#include "host/rules/rule.h"

namespace stowage::host {

/// Pods with one request share the nodes that are closed to it, so no backend knows of cards. It keeps nothing unless
/// some entry of the queue `has_gpus`.
class GpuSharing : public Rule {
 public:
  static constexpr std::array kFilters = {Plugin::kNodeResourcesFit};
  static constexpr Tier kTier = Tier::kResources;

  struct Needs : Rule::Needs {
    const GpuRequest* request = nullptr;  ///< Equal ones have one address.
    bool is_scored = false;               ///< By the policy, and not by its profile.

    bool any() const { return request != nullptr || is_scored; }
    bool closes_nodes() const { return request != nullptr; }
    std::tuple<const GpuRequest*> signature() const { return {request}; }
  };

  class Watch {
   public:
    bool collect(const GpuSharing& rule, const Needs& needs, std::vector<NodeId>& nodes);

   private:
    std::optional<std::size_t> log_read_;
  };

  class Trial {
   public:
    void start(const Attempt<GpuSharing>&) { moved_.reset(); }
    static void begin_moves(const Attempt<GpuSharing>&, std::span<const PodOnNode>) {}
    void move(const Attempt<GpuSharing>& attempt, const PodOnNode& pod, int sign);
    bool passes(const Attempt<GpuSharing>& attempt) const {
      return attempt.needs.request == nullptr ||
             room(attempt).fits(*attempt.needs.request, attempt.rule.ledger_->order());
    }
    NodeVerdict judge(const Attempt<GpuSharing>& attempt, Plugin) const {
      return NodeVerdict::by(room(attempt).refusal(*attempt.needs.request, attempt.rule.ledger_->order()));
    }

   private:
    struct Moved {
      GpuRoom room;
      absl::InlinedVector<const GpuHolding*, 8> taken_away;
    };

    const GpuRoom& room(const Attempt<GpuSharing>& attempt) const {
      return moved_ ? moved_->room : attempt.rule.ledger_->room(attempt.node);
    }

    std::optional<Moved> moved_;
  };

  explicit GpuSharing(const RuleContext& context) : nodes_(context.packed.table()), bound_pods_(context.bound_pods) {}

  void compile(const QueueEntry& entry, ClassCore& core, Compiled& compiled);

  static bool varies_by_pod(const QueueEntry& entry) { return entry.has_gpus; }
  void begin_run(const Backlog& backlog);
  void find_needs(const QueueEntry& entry, PodIndex /*pod*/, Needs& needs) {
    if (!entry.has_gpus) return;
    needs.request = request_of(*entry.pod->spec);
    needs.is_scored = is_scored_by(ledger_->policy(), entry);
  }
  bool closes(const Needs& needs, const Pipeline&, NodeId node) const {
    return needs.request != nullptr && !ledger_->room(node).fits(*needs.request, ledger_->order());
  }

  void before_bind(const PodStep& step, Journal& journal) {
    if (ledger_) choose_cards(step, journal);
  }
  void count(const PodStep& step, int sign) {
    if (ledger_) ledger_->count(step.pod, step.node, sign);
  }
  void add_prerequisites(const Plan& plan, std::map<PodIndex, Prerequisites>& by_pod) const {
    if (ledger_) ledger_->add_prerequisites(plan, by_pod);
  }

  std::int64_t copies_on(NodeId node, const ClassCore& core) const {
    return ledger_ && core.gpus != nullptr ? copies_of(*core.gpus, node) : kUnlimitedCopies;
  }

  static void add_caveats(const QueueEntry& entry, const Backlog& backlog, const Plan& plan, Warnings& warnings);

  /// Only for a pod whose needs are `any`.
  GpuLedger& ledger() { return *ledger_; }

 private:
  /// Null if it wants no GPU.
  const GpuRequest* request_of(const PodSpec& spec);
  void choose_cards(const PodStep& step, Journal& journal);
  std::int64_t copies_of(const GpuRequest& request, NodeId node) const;

  const NodeTable& nodes_;
  const BoundPods& bound_pods_;
  std::set<GpuRequest> requests_;
  std::unique_ptr<GpuLedger> ledger_;
};

}  // namespace stowage::host
