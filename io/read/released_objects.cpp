#include "io/read/released_objects.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "controlplane/implied_workloads.h"
#include "controlplane/kueue/admit.h"
#include "controlplane/pod_sets.h"
#include "io/read/operators/operators.h"
#include "io/read/operators/workload_kind.h"
#include "io/read/release_reader.h"
#include "io/read/template_digest.h"
#include "model/names.h"

namespace stowage::io {
namespace {

constexpr std::string_view kUpdateNotPlayed =
    "It may differ from the one in the cluster, and stowage does not play its operator's updates.";

/// All that a change of these does shows in the implied workloads.
constexpr auto kEvidentFields =
    std::to_array<std::string_view>({"replicas", "minReplicas", "maxReplicas", "suspend", "requests", "limits"});

/// Whether the live field has all that the manifest's states. It may have more, such as defaults.
bool is_contained_in(Field manifest, Field live, std::span<const std::string_view> ignored = {}) {
  if (!manifest) return true;
  if (manifest.kind() == Element::Kind::kScalar)
    return live.kind() == manifest.kind() && live.text() == manifest.text();
  if (live && live.kind() != manifest.kind()) return false;
  if (manifest.kind() == Element::Kind::kSequence) {
    if (manifest.items().size() != live.items().size()) return false;
    Field::Iterator counterpart = live.items().begin();
    for (const Field item : manifest.items()) {
      if (!is_contained_in(item, *counterpart, ignored)) return false;
      ++counterpart;
    }
    return true;
  }
  for (const Field member : manifest.members()) {
    if (std::ranges::count(ignored, member.key()) == 0 && !is_contained_in(member, live[member.key()], ignored))
      return false;
  }
  return true;
}

/// Empty unless it is text, since nothing has checked the metadata of a kind that is not described.
std::string_view metadata_text(const CustomObject& object, std::string_view key) {
  const Field metadata = object.root()["metadata"];
  const bool is_text = metadata.kind() == Element::Kind::kMapping && metadata[key].kind() == Element::Kind::kScalar;
  return is_text ? metadata[key].text() : "";
}

/// "NAMESPACE/KIND.GROUP/NAME".
std::string key_of_object(const CustomObject& object, std::string_view default_ns) {
  const std::string_view ns = metadata_text(object, "namespace");
  return fmt::format("{}/{}.{}/{}", ns.empty() ? default_ns : ns, object.kind, object.group(),
                     metadata_text(object, "name"));
}

std::string key_of_target(const Autoscaler& autoscaler) {
  return fmt::format("{}/{}/{}", autoscaler.ns(), autoscaler.custom_target_kind, autoscaler.target_name);
}

/// A gang or a workload of Kueue has the size that it started with, and a Job's pods may have ended.
bool may_grow(const Workload& workload) {
  return workload.pod_set && !workload.pod.group && !kueue::is_submitted(workload);
}

std::optional<ReleaseHook> hook_of(const CustomObject& manifest) {
  try {
    return decode_release_hook(manifest.root()["metadata"]);
  } catch (const FieldError& error) {
    throw InputError(manifest.explain(error));
  }
}

bool has_active_run(const Cluster& cluster, std::string_view ns, std::string_view cron_job) {
  std::set<std::string_view> jobs;
  for (const Workload& each : cluster.workloads) {
    if (each.pod.ns == ns && each.pod.owner.kind == "CronJob" && each.pod.owner.name == cron_job)
      jobs.insert(each.pod.name);
  }
  return std::ranges::any_of(cluster.pods, [&](const Pod& pod) {
    return !pod.finished && pod.owner.kind == "Job" && pod.ns == ns && jobs.contains(pod.owner.name);
  });
}

}  // namespace

ReleasedObjects::Outline::Outline(const Workload& workload, Field field)
    : digest(digest_of(field)), replicas(workload.replicas) {
  if (workload.pod_set && !workload.pod_set->template_name.empty())
    lender = fmt::format("{} {}/{}", workload.pod_set->template_kind, workload.pod.ns, workload.pod_set->template_name);
}

class ReleasedObjects::Reconciler {
 public:
  Reconciler(const ReleasedObjects& given, Release& release, const Cluster& cluster, const RolloutDetails& details,
             Warnings& warnings)
      : given_(given), release_(release), cluster_(cluster), warnings_(warnings) {
    for (const CustomObject& each : given.live_) {
      kinds_.add(each);
      live_[key_of_object(each, "default")] = &each;
    }
    for (const ReleasedWorkload& each : release.workloads) {
      const auto live = details.workloads.find(title_of(each));
      if (live != details.workloads.end() && live->second.digest.pods != each.fields.digest.pods)
        changed_templates_.insert(live->first);
    }
  }

  void run() && {
    gather_objects();
    if (!objects_.empty()) expand();
    note_borrowers();
    if (entries_.empty()) return;
    lend_templates();
    find_traces_in_cluster();
    std::vector<ReleasedWorkload> added;
    for (Entry& entry : entries_) {
      if (!decide(entry)) continue;
      if (entry.object.is_played()) std::ranges::move(entry.others, std::back_inserter(release_.implied));
      added.push_back(manifest_of(std::move(entry)));
    }
    // An object has the position of the workload that follows it.
    release_.workloads.insert(release_.workloads.begin(), std::move_iterator(added.begin()),
                              std::move_iterator(added.end()));
    std::ranges::stable_sort(release_.workloads, {}, [](const auto& each) { return each.workload.pod.position; });
  }

 private:
  using State = OperatorObject::State;
  using Verdict = std::pair<State, std::string_view>;  // And its reason.

  struct Entry {
    std::string key;
    const CustomObject* manifest = nullptr;  ///< Null if the cluster has only the object's workloads.
    OperatorObject object;
    Outlines outlines;
    std::vector<Change> others;
    bool is_skipped = false;
    bool has_pods = false;
    bool has_workloads = false;
  };

  /// Those of the release, and those of the cluster that its autoscalers scale.
  void gather_objects() {
    for (const CustomObject& each : given_.released_) gather(key_of_object(each, given_.ns_), each);
    for (const Change& each : release_.others) {
      const auto* autoscaler = std::get_if<Autoscaler>(std::get_if<Record>(&each));
      const auto live = autoscaler != nullptr ? live_.find(key_of_target(*autoscaler)) : live_.end();
      if (live == live_.end() || indices_.contains(live->first)) continue;
      gather(live->first, *live->second);
      objects_.back().position = UINT64_MAX;
    }
    for (std::size_t i = 0; i < objects_.size(); ++i) entries_[i].manifest = &objects_[i];
  }

  void gather(std::string key, const CustomObject& object) {
    if (key.ends_with('/')) key += fmt::format("{}{}", metadata_text(object, "generateName"), objects_.size());
    const auto [index, is_new] = indices_.try_emplace(key, objects_.size());
    if (is_new) {
      objects_.push_back(object);
      entries_.push_back({std::move(key)});
    } else {
      warnings_.inform(kReleasedTwiceWarning, object.subject);
      objects_[index->second] = object;
    }
  }

  /// The cluster's, once the release is applied.
  Catalog make_catalog() {
    Catalog catalog = cluster_.catalog;
    for (const Change& each : release_.others) {
      if (const auto* record = std::get_if<Record>(&each)) catalog.put(*record);
    }
    for (const Autoscaler* each : catalog.by_name<Autoscaler>()) {
      if (const auto index = indices_.find(key_of_target(*each)); index != indices_.end())
        entries_[index->second].object.is_autoscaled = true;
      Autoscaler pinned = *each;
      if (given_.count_ == rollout::AutoscaledCount::kLeast) pinned.max_replicas = pinned.min_replicas;
      if (given_.count_ == rollout::AutoscaledCount::kMost) pinned.min_replicas = pinned.max_replicas;
      catalog.put(std::move(pinned));
    }
    return catalog;
  }

  /// The cluster's own objects, which are gathered for their autoscalers, are not run again.
  static bool is_hook(const Entry& entry) { return entry.manifest->position != UINT64_MAX && hook_of(*entry.manifest); }

  void expand() {
    const Catalog catalog = make_catalog();
    std::vector<Service> services = cluster_.services;
    for (const Change& each : release_.others) {
      if (const auto* service = std::get_if<Service>(&each)) services.push_back(*service);
    }
    const auto take = [&](Change&& made, Field field, const CustomObject& root) {
      Entry& entry = entries_[&root - objects_.data()];
      auto* workload = std::get_if<Workload>(&made);
      if (workload == nullptr) return entry.others.push_back(std::move(made));
      entry.outlines.try_emplace(title_of(*workload), *workload, field);
      entry.object.workloads.push_back(std::move(*workload));
    };
    const auto skip = [&](const CustomObject& root) { entries_[&root - objects_.data()].is_skipped = true; };
    // A hook is deleted and created anew, so it inherits no status.
    std::vector<CustomObject> background;
    std::ranges::copy_if(given_.live_, std::back_inserter(background), [&](const CustomObject& live) {
      const auto index = indices_.find(key_of_object(live, "default"));
      return index == indices_.end() || !is_hook(entries_[index->second]);
    });
    expand_custom_objects(objects_,
                          {.catalog = catalog,
                           .services = services,
                           .background = background,
                           .runs_cron_jobs = given_.runs_cron_jobs_,
                           .default_ns = given_.ns_,
                           .updates_background = true},
                          {.take = take, .skip = skip}, warnings_);
  }

  bool borrows_changed_template(const Outlines& outlines) const {
    return std::ranges::any_of(outlines,
                               [&](const auto& each) { return changed_templates_.contains(each.second.lender); });
  }

  /// A release changes an object that is not in it, if that takes its template from a workload that is.
  void note_borrowers() {
    for (const auto& [key, outlines] : given_.live_outlines_) {
      if (!indices_.contains(key) && borrows_changed_template(outlines)) entries_.push_back({key});
    }
  }

  void lend_templates() {
    std::vector<Workload> lenders;
    for (const ReleasedWorkload& each : release_.workloads) lenders.push_back(each.workload);
    const auto borrows = [](const auto& each) { return !each.second.lender.empty(); };
    for (Entry& entry : entries_) {
      if (std::ranges::none_of(entry.outlines, borrows)) continue;
      // A workload that has its template asks for none again, so the release's lenders come first.
      std::vector<Workload>& workloads = entry.object.workloads;
      borrow_templates(workloads, lenders);
      borrow_templates(workloads, cluster_.workloads);
    }
  }

  /// A dump may have an object's pods or Jobs without the object.
  void find_traces_in_cluster() {
    PodSets pod_sets;
    std::map<std::string, Entry*> by_title;
    for (Entry& entry : entries_) {
      for (const Workload& each : entry.object.workloads) {
        pod_sets.add(each);
        by_title[title_of(each)] = &entry;
      }
    }
    if (by_title.empty()) return;
    const auto mark = [&](const std::string& title, bool Entry::*trace) {
      if (const auto found = by_title.find(title); found != by_title.end()) found->second->*trace = true;
    };
    for (const Workload& each : cluster_.workloads) mark(title_of(each), &Entry::has_workloads);
    std::vector<const Workload*> sets;
    for (const Pod& pod : cluster_.pods) {
      if (pod.finished || pod.terminating) continue;
      mark(fmt::format("{} {}/{}", pod.owner.kind, pod.ns, pod.owner.name), &Entry::has_pods);
      pod_sets.find_sets_of(pod, sets);
      for (const Workload* set : sets) mark(title_of(*set), &Entry::has_pods);
    }
  }

  /// Returns whether the object bears on pods at all.
  bool decide(Entry& entry) const {
    const auto settle = [&](State state, std::string_view reason = "") {
      entry.object.state = state;
      entry.object.reason = reason;
      return true;
    };
    if (entry.manifest == nullptr) return settle(State::kNotChecked, kUpdateNotPlayed);
    const WorkloadKind* kind = kinds_.find(entry.manifest->group(), entry.manifest->kind);
    if (!entry.is_skipped && (kind == nullptr || kind->is_only_looked_up)) return false;
    const bool is_scheduled = kind != nullptr && kind->is_scheduled;
    if (is_scheduled && !given_.runs_cron_jobs_)
      return settle(State::kNotDue, "It runs on a schedule. --run-cronjobs checks one run.");

    const auto found = live_.find(entry.key);
    const CustomObject* live = found != live_.end() ? found->second : nullptr;
    const Field spec = entry.manifest->root()["spec"];
    if (entry.is_skipped) {
      return live != nullptr && is_contained_in(spec, live->root()["spec"]) &&
                     is_contained_in(live->root()["spec"], spec)
                 ? settle(State::kUnchanged)
                 : settle(State::kNotChecked, kUnknownPodsReason);
    }
    const auto lacks_template = [](const Workload& each) {
      return each.pod_set && !each.pod_set->template_name.empty();
    };
    if (std::ranges::any_of(entry.object.workloads, lacks_template))
      return settle(State::kNotChecked, "The workload that has its template is not in the input.");
    const auto [state, reason] = is_scheduled ? judge_next_run(entry) : judge_update(entry, live);
    return settle(state, reason);
  }

  Verdict judge_next_run(const Entry& entry) const {
    const Field spec = entry.manifest->root()["spec"];
    if (entry.outlines.empty() && spec["suspend"].boolean_or(false)) return {State::kNotDue, "It is suspended."};
    const bool waits = spec["concurrencyPolicy"].text() == "Forbid" &&
                       has_active_run(cluster_, namespace_in(entry.key), metadata_text(*entry.manifest, "name"));
    if (entry.outlines.empty() || waits)
      return {State::kNotChecked, "It starts no run until its active one has ended."};
    return {State::kNextRun, ""};
  }

  Verdict judge_update(const Entry& entry, const CustomObject* live) const {
    if (is_hook(entry) && !entry.has_pods) return {State::kNew, ""};
    if (is_hook(entry)) return {State::kNotChecked, "It is a hook, and its last run still has pods."};
    const Field spec = entry.manifest->root()["spec"];
    const auto before = given_.live_outlines_.find(entry.key);
    const bool keeps_spec = live == nullptr || is_contained_in(spec, live->root()["spec"], kEvidentFields);
    if (before != given_.live_outlines_.end()) {
      const State state = keeps_spec ? compare(entry, before->second) : State::kNotChecked;
      // Without the object, more pods may also stand for a change that replaces all of them.
      if (state == State::kNotChecked || (state == State::kGrown && live == nullptr))
        return {State::kNotChecked, kUpdateNotPlayed};
      return {state, ""};
    }
    if (entry.has_pods || (entry.has_workloads && live == nullptr))
      return {State::kNotChecked, "The input has its pods or workloads, but not what they were made from."};
    if (live == nullptr) return {State::kNew, ""};
    if (!entry.outlines.empty()) return {State::kResumed, ""};
    // It has ended or is suspended, so there are no workloads in which a change would show.
    if (is_contained_in(spec, live->root()["spec"])) return {State::kUnchanged, ""};
    return {State::kNotChecked, kUpdateNotPlayed};
  }

  State compare(const Entry& entry, const Outlines& before) const {
    if (borrows_changed_template(before)) return State::kNotChecked;
    bool grows = entry.outlines.size() > before.size();
    for (const auto& [title, was] : before) {
      const auto found = entry.outlines.find(title);
      if (found == entry.outlines.end()) return State::kNotChecked;
      const Outline& now = found->second;
      if (now.digest.pods != was.digest.pods || now.digest.immutable != was.digest.immutable ||
          now.lender != was.lender || now.replicas < was.replicas) {
        return State::kNotChecked;
      }
      grows |= now.replicas > was.replicas;
    }
    if (!grows) return State::kUnchanged;
    return std::ranges::all_of(entry.object.workloads, may_grow) ? State::kGrown : State::kNotChecked;
  }

  ReleasedWorkload manifest_of(Entry entry) const {
    const std::string made_by(name_in(entry.key));
    ReleasedWorkload released{.workload = {.kind = Workload::Kind::kPodSet, .made_by = made_by}};
    Pod& named = released.workload.pod;
    named.ns = namespace_in(entry.key);
    named.name = name_in(made_by);
    named.position = entry.manifest != nullptr ? entry.manifest->position : UINT64_MAX;
    entry.object.kind = made_by.substr(0, made_by.find('.'));
    if (entry.manifest != nullptr) released.hook = hook_of(*entry.manifest);
    released.object = std::move(entry.object);
    return released;
  }

  const ReleasedObjects& given_;
  Release& release_;
  const Cluster& cluster_;
  Warnings& warnings_;
  WorkloadKinds kinds_;
  std::map<std::string, const CustomObject*> live_;  ///< By key, as is the next.
  std::map<std::string, std::size_t> indices_;       ///< In `objects_` and `entries_`.
  std::set<std::string> changed_templates_;          ///< The titles of workloads.
  std::vector<CustomObject> objects_;
  std::vector<Entry> entries_;
};

void ReleasedObjects::add(CustomObject object) {
  (is_workload_kind(object.group(), object.kind) ? live_ : released_).push_back(std::move(object));
}

OperatorOptions ReleasedObjects::operator_options() {
  return {.shared_objects = &live_,
          .inspect = [this](const Change& object, Field field, const CustomObject&) { inspect(object, field); }};
}

void ReleasedObjects::inspect(const Change& object, Field field) {
  const auto* workload = std::get_if<Workload>(&object);
  if (workload == nullptr || workload->made_by.empty()) return;
  Outline outline(*workload, field);
  const std::lock_guard lock(mutex_);
  live_outlines_[workload->pod.ns + '/' + workload->made_by].insert_or_assign(title_of(*workload), std::move(outline));
}

void ReleasedObjects::add_to(Release& release, const Cluster& cluster, const RolloutDetails& details,
                             Warnings& warnings) const {
  Reconciler(*this, release, cluster, details, warnings).run();
}

}  // namespace stowage::io
