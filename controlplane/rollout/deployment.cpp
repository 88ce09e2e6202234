// The Deployment controller only sets the counts of its ReplicaSets, and those create and delete the pods.
#include <algorithm>
#include <cmath>
#include <deque>

#include <fmt/format.h>

#include "controlplane/ownership.h"
#include "controlplane/pod_owners.h"
#include "controlplane/rollout/rollout.h"

namespace stowage::rollout {
namespace {

std::string_view template_hash_in(const Labels& labels) {
  const std::string* hash = labels.find(kTemplateHash);
  return hash != nullptr ? std::string_view(*hash) : std::string_view();
}

class DeploymentRollout final : public Rollout {
 public:
  DeploymentRollout(const Update& update, const Stage& stage) : Rollout(update, stage), wanted_(update.replicas) {
    sort_pods_into_sets();
    prepare_new_set();
    if (update.is_paused || wanted_ != update.existing.replicas) scale();
  }

 private:
  struct ReplicaSet {
    std::int64_t ready() const { return std::ranges::count_if(pods, &LivePod::is_ready); }

    LivePod pattern;
    std::int64_t replicas = 0;
    std::vector<LivePod*> pods;  ///< The active ones.
    std::int64_t created = INT64_MAX;
    std::uint32_t names_taken = 0;
  };

  bool has_manifests_template(const Pod& pod) const {
    if (const Workload* set = update_.current_set) {
      return is_of_kind(pod.owner, set->kind)
                 ? names_as_owner(pod, *set)
                 : set->replicas > 0 && template_hash_in(pod.labels) == template_hash_in(set->pod.labels);
    }
    // A Deployment that was paused may never have made a ReplicaSet of its template.
    return update_.effect == Update::Effect::kScale && (update_.existing.replica_sets.empty() || !update_.is_paused);
  }

  void sort_pods_into_sets() {
    std::map<std::pair<bool, std::string_view>, ReplicaSet*> by_hash;
    for (LivePod* pod : owned_.all) {
      if (!pod->is_active()) continue;
      pod->is_current = has_manifests_template(pod->pod);
      ReplicaSet*& set = by_hash[{pod->is_current, template_hash_in(pod->pod.labels)}];
      if (set == nullptr) set = pod->is_current ? &new_ : &old_.emplace_back();
      if (set->pods.empty()) set->pattern = like(*pod);
      set->pods.push_back(pod);
      set->created = std::min(set->created, pod->pod.created.value_or(INT64_MAX));
      ++set->replicas;
    }
    for (const Workload* given : update_.existing.replica_sets) {
      const auto found = by_hash.find({given == update_.current_set, template_hash_in(given->pod.labels)});
      if (found == by_hash.end()) continue;
      found->second->replicas = std::max<std::int64_t>(found->second->replicas, given->replicas);
      found->second->created = given->pod.created.value_or(found->second->created);
    }
    std::ranges::stable_sort(old_, {}, &ReplicaSet::created);
    for (ReplicaSet& set : old_) sets_.push_back(&set);
    sets_.push_back(&new_);
    if (const auto in_use = sets_in_use(); in_use.size() == 1) in_use.front()->replicas = update_.existing.replicas;
  }

  /// An old ReplicaSet's further pods are like those that it has.
  LivePod like(const LivePod& sibling) const {
    LivePod pod{.pod = sibling.pod, .owner_selector = sibling.owner_selector};
    if (!pod.pod.is_static) pod.pod.node_name.clear();
    return pod;
  }

  void prepare_new_set() {
    const Workload* given = update_.current_set;
    const Pod* known = new_.pods.empty() ? (given != nullptr ? &given->pod : nullptr) : &new_.pods.front()->pod;
    const std::string hash = known != nullptr ? std::string(template_hash_in(known->labels)) : revision();
    Pod pod = pattern();
    selector_ = update_.workload().selector;
    if (!hash.empty()) {
      pod.labels.set(kTemplateHash, hash);
      selector_.requirements.push_back({std::string(kTemplateHash), Operator::kIn, {hash}});
    }
    pod.owner = {"apps/v1", "ReplicaSet", fmt::format("{}-{}", pod.name, hash)};
    new_.pattern = {.pod = std::move(pod), .owner_selector = &selector_, .is_current = true};
  }

  std::vector<ReplicaSet*> sets_in_use() const {
    std::vector<ReplicaSet*> in_use = sets_;
    std::erase_if(in_use, [](const ReplicaSet* set) { return set->replicas == 0; });
    return in_use;
  }

  std::int64_t total() const {
    std::int64_t sum = 0;
    for (const ReplicaSet* set : sets_) sum += set->replicas;
    return sum;
  }

  std::int64_t surge_at(std::int64_t replicas) const { return update_.strategy().max_surge.of(replicas); }

  std::int64_t most_unavailable() const {
    const Portion& portion = update_.strategy().max_unavailable;
    const std::int64_t rounded_down = portion.is_percentage ? portion.number * wanted_ / 100 : portion.number;
    return std::min(wanted_, rounded_down == 0 && surge_at(wanted_) == 0 ? 1 : rounded_down);
  }

  /// A new count goes to the ReplicaSets that are in use, before any rollout and whatever their templates.
  void scale() {
    std::vector<ReplicaSet*> in_use = sets_in_use();
    if (in_use.size() == 1) in_use.front()->replicas = wanted_;
    if (in_use.empty() && update_.is_paused && update_.current_set != nullptr) new_.replicas = wanted_;
    if (in_use.size() < 2 || update_.strategy().type != UpdateStrategy::Type::kRollingUpdate) return;

    const std::int64_t before = update_.existing.replicas;
    const std::int64_t allowed = wanted_ == 0 ? 0 : wanted_ + surge_at(wanted_);
    const double factor =
        static_cast<double>(allowed) / static_cast<double>(std::max<std::int64_t>(1, before + surge_at(before)));
    std::int64_t left = allowed - total();
    if (left > 0) std::ranges::reverse(in_use);  // Of equally large ones, the newer grows and the older shrinks first.
    std::ranges::stable_sort(in_use, std::greater(), &ReplicaSet::replicas);
    for (ReplicaSet* set : in_use) {
      if (left == 0) break;
      const std::int64_t share = std::llround(static_cast<double>(set->replicas) * factor) - set->replicas;
      const std::int64_t added = left > 0 ? std::min(share, left) : std::max(share, left);
      set->replicas += added;
      left -= added;
    }
    in_use.front()->replicas = std::max<std::int64_t>(0, in_use.front()->replicas + left);
  }

  bool step() override {
    for (ReplicaSet* set : sets_) reconcile(*set);
    if (update_.is_paused) return false;
    return update_.strategy().type == UpdateStrategy::Type::kRecreate ? recreate() : grow_new() || shrink_old();
  }

  void reconcile(ReplicaSet& set) {
    std::erase_if(set.pods, [](const LivePod* pod) { return !pod->is_active(); });
    if (std::ssize(set.pods) > set.replicas) remove_surplus(set.pods, set.pods.size() - set.replicas);
    while (std::ssize(set.pods) < set.replicas) {
      LivePod pod = set.pattern;
      const std::string_view hash = template_hash_in(pod.pod.labels);
      pod.pod.name =
          fmt::format("{}-{}{}new{}", update_.workload().pod.name, hash, hash.empty() ? "" : "-", set.names_taken);
      LivePod* created = create(std::move(pod));
      if (created == nullptr) return;
      set.pods.push_back(created);
      ++set.names_taken;
    }
  }

  bool recreate() {
    if (total() > new_.replicas) {
      for (ReplicaSet& set : old_) set.replicas = 0;
      return true;
    }
    const auto is_old = [](const LivePod* pod) { return !pod->is_gone() && !pod->is_current; };
    return std::ranges::none_of(owned_.all, is_old) && std::exchange(new_.replicas, wanted_) != wanted_;
  }

  bool grow_new() {
    const std::int64_t room = std::max<std::int64_t>(0, wanted_ + surge_at(wanted_) - total());
    const std::int64_t replicas = std::min(wanted_, new_.replicas + room);
    return std::exchange(new_.replicas, replicas) != replicas;
  }

  bool shrink_old() {
    const std::int64_t before = total();
    const std::int64_t least_ready = wanted_ - most_unavailable();
    std::int64_t spare = before - least_ready - (new_.replicas - new_.ready());
    if (spare <= 0) return false;
    const auto take = [&](ReplicaSet& set, std::int64_t most) {
      const std::int64_t taken = std::max<std::int64_t>(0, std::min(spare, most));
      set.replicas -= taken;
      spare -= taken;
    };
    for (ReplicaSet& set : old_) take(set, set.replicas - set.ready());
    spare = owned_.ready - least_ready;
    for (ReplicaSet& set : old_) take(set, set.replicas);
    return total() != before;
  }

  bool has_made_all_changes() const override {
    const auto is_full = [](const ReplicaSet* set) { return std::ssize(set->pods) == set->replicas; };
    return (update_.only_shrinks() || std::ranges::all_of(sets_, is_full)) &&
           (update_.is_paused || (new_.replicas == wanted_ && total() == wanted_));
  }

  const std::int64_t wanted_;
  std::deque<ReplicaSet> old_;  ///< The oldest first.
  ReplicaSet new_;
  std::vector<ReplicaSet*> sets_;  ///< Those, and then the new one.
  LabelSelector selector_;         ///< Of the new one.
};

}  // namespace

std::unique_ptr<Rollout> roll_deployment(const Update& update, const Stage& stage) {
  return std::make_unique<DeploymentRollout>(update, stage);
}

}  // namespace stowage::rollout
