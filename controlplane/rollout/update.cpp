#include "controlplane/rollout/update.h"

#include <algorithm>

namespace stowage::rollout {
namespace {

class UpdatePlanner {
 public:
  UpdatePlanner(const ReleasedWorkload& manifest, const Existing& existing, const RolloutDetails& details,
                Warnings& warnings)
      : wanted_(manifest.workload),
        fields_(manifest.fields),
        live_(existing.workload),
        details_(details),
        live_fields_(fields_of(live_)),
        warnings_(warnings),
        update_{.manifest = &manifest, .existing = existing} {}

  Update plan(const Autoscaler* autoscaler, AutoscaledCount count) && {
    const bool exists = live_ != nullptr || update_.existing.pods->active > 0;
    update_.is_paused = live_ == nullptr || fields_.states_paused ? wanted_.paused : live_->paused;
    update_.replicas = wanted_.kind == Kind::kJob ? pods_of_job() : count_replicas(exists, autoscaler, count);
    find_current_set();
    update_.effect = exists ? effect_on_existing() : Effect::kCreate;
    update_.refusal = refusal();
    if (update_.effect != Effect::kChangeTemplate) update_.current_revision = live_fields_.update_revision;
    return std::move(update_);
  }

 private:
  using Kind = Workload::Kind;
  using Effect = Update::Effect;

  /// The manifest's own stand in for those of a workload that is not in the input.
  const RolloutFields& fields_of(const Workload* workload) const {
    const auto found = workload == nullptr ? details_.workloads.end() : details_.workloads.find(title_of(*workload));
    return found == details_.workloads.end() ? fields_ : found->second;
  }

  std::uint32_t pods_of_job() const {
    if (live_ == nullptr) return wanted_.replicas;
    const bool has_ended = live_->replicas == 0 && live_fields_.replicas > 0U;
    if (has_ended || fields_.replicas == live_fields_.replicas) return live_->replicas;
    return std::min(wanted_.replicas, live_->completions - std::min(live_->completions, live_fields_.succeeded));
  }

  std::uint32_t count_replicas(bool exists, const Autoscaler* autoscaler, AutoscaledCount count) const {
    const std::uint32_t before = update_.existing.replicas;
    if (wanted_.kind == Kind::kDaemonSet) return before;
    const std::uint32_t stated = fields_.replicas.value_or(exists ? before : wanted_.replicas);
    if (autoscaler == nullptr || stated == 0) return stated;
    if (count == AutoscaledCount::kLeast) return autoscaler->min_replicas;
    if (count == AutoscaledCount::kMost) return autoscaler->max_replicas;
    if (stated < before) {
      warnings_.inform(
          "these workloads keep their present count, since a HorizontalPodAutoscaler would undo their manifests' "
          "lower replicas",
          title_of(wanted_));
    }
    return autoscaler->bound(std::max(stated, before));
  }

  bool has_template_of(const Workload& other, std::uint64_t restart) const {
    const TemplateDigest& digest = fields_of(&other).digest;
    return digest.pods == fields_.digest.pods && digest.restart == restart && *other.pod.spec == *wanted_.pod.spec;
  }

  /// Applying a manifest keeps an annotation that `kubectl rollout restart` has added.
  std::uint64_t restart() const {
    return fields_.digest.restart != 0 ? fields_.digest.restart : live_fields_.digest.restart;
  }

  void find_current_set() {
    for (const Workload* set : update_.existing.replica_sets) {
      if (!details_.workloads.contains(title_of(*set)) || !has_template_of(*set, restart())) continue;
      if (update_.current_set == nullptr || set->replicas > update_.current_set->replicas) update_.current_set = set;
    }
  }

  bool changes_template() const {
    if (live_ == nullptr) {
      if (update_.current_set != nullptr) return update_.current_set->replicas == 0;
      warnings_.add("these workloads are taken to have changed, since the input has their pods but not their templates",
                    title_of(wanted_));
      return true;
    }
    const bool is_same = has_template_of(*live_, restart());
    if (cannot_tell()) {
      warnings_.add(is_same ? "these workloads are taken to be unchanged, although the input lacks parts of their "
                              "templates; take a new snapshot"
                            : "these workloads are taken to have changed, since the input lacks parts of their "
                              "templates; take a new snapshot",
                    title_of(wanted_));
    }
    return !is_same;
  }

  /// Whether the manifest lets pods be updated that the workload has been holding back.
  bool resumes() const {
    if (live_ == nullptr) return false;
    const auto held_back = [](const UpdateStrategy& strategy, bool is_paused) {
      return is_paused || strategy.type == UpdateStrategy::Type::kOnDelete ? UINT32_MAX : strategy.partition;
    };
    if (held_back(fields_.strategy, update_.is_paused) >= held_back(live_fields_.strategy, live_->paused)) return false;
    if (wanted_.kind == Kind::kDaemonSet) {
      warnings_.add("all pods of these DaemonSets are taken to be out of date, since the input does not say which are",
                    title_of(wanted_));
    }
    return true;
  }

  Effect effect_on_existing() const {
    if (changes_template()) return Effect::kChangeTemplate;
    if (resumes()) return Effect::kResume;
    const bool moves_ordinals = live_ != nullptr && live_->first_ordinal != wanted_.first_ordinal;
    return update_.replicas != update_.existing.replicas || moves_ordinals ? Effect::kScale : Effect::kNone;
  }

  std::string refusal_of_job() const {
    if (live_->indexed != wanted_.indexed) return "A Job's completionMode cannot be changed.";
    if (!live_->indexed && wanted_.completions != INT32_MAX && wanted_.completions != live_->completions)
      return "A Job's completions cannot be changed.";
    if (update_.effect != Effect::kChangeTemplate || cannot_tell()) return "";
    if (!live_fields_.is_suspended) return "A Job's template cannot be changed. Delete the Job, or give it a new name.";
    warnings_.add("these suspended Jobs are taken to accept a new template, although only its scheduling may change",
                  title_of(wanted_));
    return "";
  }

  bool cannot_tell() const { return live_fields_.digest.is_of_excerpt && *live_->pod.spec == *wanted_.pod.spec; }

  std::string refusal() const {
    if (wanted_.kind == Kind::kJob) return live_ == nullptr ? "" : refusal_of_job();
    if (!wanted_.selector.matches(wanted_.pod.labels)) return "Its selector does not match its template's labels.";
    if (live_ == nullptr) return "";
    if (wanted_.kind != Kind::kReplicationController && live_->adopts && wanted_.adopts &&
        live_->selector != wanted_.selector) {
      return "Its selector cannot be changed.";
    }
    if (wanted_.kind != Kind::kStatefulSet) return "";
    if (live_->ordered != wanted_.ordered) return "A StatefulSet's podManagementPolicy cannot be changed.";
    if (!live_fields_.digest.is_of_excerpt && live_fields_.digest.immutable != fields_.digest.immutable)
      return "A StatefulSet's volumeClaimTemplates and serviceName cannot be changed.";
    return "";
  }

  const Workload& wanted_;
  const RolloutFields& fields_;
  const Workload* live_;
  const RolloutDetails& details_;
  const RolloutFields& live_fields_;
  Warnings& warnings_;
  Update update_;
};

Update plan_for_operator(const ReleasedWorkload& manifest, const Existing& existing) {
  using State = OperatorObject::State;
  const OperatorObject& object = *manifest.object;
  Update update{.manifest = &manifest, .existing = existing, .replicas = existing.replicas};
  if (!object.is_played()) return update;
  update.effect = object.state == State::kGrown     ? Update::Effect::kScale
                  : object.state == State::kResumed ? Update::Effect::kResume
                                                    : Update::Effect::kCreate;
  std::uint64_t replicas = 0;
  for (const Workload& each : object.workloads) replicas += each.replicas;
  update.replicas = static_cast<std::uint32_t>(std::min<std::uint64_t>(replicas, UINT32_MAX));
  return update;
}

}  // namespace

bool runs_to_its_end(const ReleasedWorkload& manifest) {
  return manifest.hook && manifest.workload.kind == Workload::Kind::kJob;
}

Update plan_update(const ReleasedWorkload& manifest, const Existing& existing, const RolloutDetails& details,
                   const Autoscaler* autoscaler, AutoscaledCount count, Warnings& warnings) {
  if (manifest.object) return plan_for_operator(manifest, existing);
  if (runs_to_its_end(manifest) || (manifest.is_bare_pod && existing.pod == nullptr)) {
    return {.manifest = &manifest,
            .existing = {.pods = existing.pods},
            .effect = Update::Effect::kCreate,
            .replicas = manifest.workload.replicas};
  }
  if (!manifest.is_bare_pod) return UpdatePlanner(manifest, existing, details, warnings).plan(autoscaler, count);
  if (existing.pod->spec->requests.held != manifest.workload.pod.spec->requests.held) {
    warnings.add("these pods exist and are left as they are, although their manifests request something else",
                 existing.pod->qualified_name());
  }
  return {.manifest = &manifest, .existing = existing, .replicas = 1};
}

}  // namespace stowage::rollout
